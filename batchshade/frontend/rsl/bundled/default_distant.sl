// It shines along the z axis, away from the viewer, so that it lights what is seen whichever way the camera faces.
light default_distant()
{
    solar(vector(0, 0, zcomp(I) > 0 ? 1 : -1), 0)
        Cl = 0.9;
}
