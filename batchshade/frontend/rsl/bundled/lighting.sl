// RSL's lighting functions. Each gives _scatters its colour, and the closure that a path tracer uses in its place.

#define OWN_LOOP_VARIABLES varying vector L; varying color Cl, Ol; float ___light

float _within_cone(vector direction, axis; float angle)
{
    return angle >= PI || normalize(direction) . normalize(axis) >= cos(angle);
}

// `wanted` is a name, or "-name" for the lights that lack it.
float _in_category(string categories, wanted)
{
    float lacks = osl_startswith(wanted, "-");
    string name = lacks ? osl_substr(wanted, int 1) : wanted;
    return wanted == "" || match(concat("(^|,) *", name, " *(,|$)"), categories) != lacks;
}

// A path tracer computes the indirect light that this imitates.
color ambient()
{
    OWN_LOOP_VARIABLES;
    color total = 0;
    illuminance()
        total += Cl;
    return _scatters(total, 0 * osl_emission());
}

#define OVER_LIGHTS(TOTAL, FACING, OPT_OUT, SHARE) \
    OWN_LOOP_VARIABLES; \
    color TOTAL = 0; \
    illuminance(P, FACING, PI / 2) { \
        float left_out = 0; \
        lightsource(OPT_OUT, left_out); \
        TOTAL += Cl * ((1 - left_out) * SHARE); \
    }

color diffuse(normal n)
{
    OVER_LIGHTS(total, n, "__nondiffuse", normalize(L) . n)
    return _scatters(total, osl_diffuse(normalize(n)));
}

color specularbrdf(vector to_light; normal n; vector to_eye; float roughness)
{
    return pow(max(0, n . normalize(to_light + to_eye)), 1 / roughness);
}

// Blinn's lobe of exponent e is close to Beckmann's of width sqrt(2 / (e + 2)), and reflects about 8 / (e + 8).
color specular(normal n; vector to_eye; float roughness)
{
    OVER_LIGHTS(total, n, "__nonspecular", specularbrdf(normalize(L), n, to_eye, roughness))
    float width = sqrt(2 * roughness / (1 + 2 * roughness)), albedo = 8 * roughness / (1 + 8 * roughness);
    return _scatters(total, albedo * osl_microfacet("beckmann", normalize(n), width, 0, int 0));
}

color phong(normal n; vector to_eye; float size)
{
    vector mirrored = reflect(-normalize(to_eye), normalize(n));
    OVER_LIGHTS(total, n, "__nonspecular", pow(max(0, mirrored . normalize(L)), size))
    return _scatters(total, 2 / (size + 2) * osl_phong(normalize(n), size));
}

// For a path tracer: the mirror that turns I into the ray or, through the surface, the index that bends it so.
color trace(point from; vector direction)
{
    color seen = 0;
    if (osl_trace(from, direction, "shade", int 1))
        osl_getmessage("trace", "Ci", seen);
    vector incident = normalize(I), ray = normalize(direction), facing = faceforward(normalize(N), I);
    float sine = length(ray ^ facing), eta = sine < 1e-4 ? 1 : length(incident ^ facing) / sine;
    return _scatters(seen, ray . facing > 0 ? osl_reflection(normalize(ray - incident))
                           : abs(eta - 1) < 1e-3 ? osl_transparent() : osl_refraction(facing, eta));
}
