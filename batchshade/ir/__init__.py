"""The symbol IR, which every front end produces and `.oso` files hold."""
