// A varnished basket-weave floor: square blocks of slats, each block at right angles to its neighbours.

surface parquet(float blocks = 4, slats = 4, gap = 0.03, varnish = 0.06;
                color pale = color(0.55, 0.33, 0.14), dark = color(0.24, 0.11, 0.04))
{
    float x = s * blocks, y = t * blocks;
    float is_turned = mod(floor(x) + floor(y), 2);
    float along = is_turned == 1 ? y : x, across = (is_turned == 1 ? x : y) * slats;

    // Each slat is cut from its own place in the log.
    vector cut = cellnoise(point(floor(along), floor(across), is_turned));
    point wood = point(along * 1.5, across * 1.2, 0) + 40 * cut;
    float ring = 0.5 + 0.5 * sin(2 * PI * (3 * ycomp(wood) + 4 * float noise(wood)));
    float fibre = noise(point(4 * along, 40 * across, 9 * xcomp(cut)));
    color paint = mix(pale, dark, 0.4 * ring * ring + 0.25 * fibre + 0.35 * ycomp(cut));

    float to_edge = min(0.5 - abs(mod(across, 1) - 0.5), (0.5 - abs(mod(along, 1) - 0.5)) * slats);
    float on_slat = smoothstep(0, gap, to_edge);

    normal facing = faceforward(normalize(N), I);
    color wood_light = paint * mix(0.2, 1, on_slat) * (ambient() + diffuse(facing));
    Ci = Os * mix(wood_light, trace(P, reflect(I, facing)), varnish * on_slat);
}
