light default_ambient() { Cl = 0.1; }
