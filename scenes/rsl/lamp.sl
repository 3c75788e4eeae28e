// A lamp at `from`, whose light falls off with the square of distance. A cone narrower than PI makes it a spotlight.

light lamp(float intensity = 1; color lightcolor = 1; point from = 0, to = point(0, 0, 1);
           float cone = PI, penumbra = 0.1)
{
    vector aim = normalize(to - from);
    illuminate(from, aim, cone) {
        float beam = cone < PI ? smoothstep(cos(cone), cos(cone - penumbra), normalize(L) . aim) : 1;
        Cl = lightcolor * (intensity * beam / (L . L));
    }
}
