// A toy ball: a stripe around its equator, and a star on each pole of its object space's z axis.

// How far outside the star a point of the plane is. Its tips are at radius 1.
float outside_star(float x, y, points, waist)
{
    float sector = PI / points;
    float angle = abs(mod(atan(y, x) + sector, 2 * sector) - sector), radius = sqrt(x * x + y * y);
    vector edge = normalize(vector(waist * cos(sector) - 1, waist * sin(sector), 0));
    return zcomp(vector(radius * cos(angle) - 1, radius * sin(angle), 0) ^ edge);
}

surface star_ball(color ground = color(0.85, 0.65, 0.08), star = color(0.7, 0.03, 0.03), stripe = color(0.04, 0.12, 0.6);
                  float points = 5, star_size = 0.7, stripe_width = 0.25, gloss = 0.3, roughness = 0.01)
{
    vector outward = normalize(ntransform("object", N));
    float outside = outside_star(xcomp(outward) / star_size, ycomp(outward) / star_size, points, 0.4);
    color paint = mix(star, ground, filterstep(0, outside));
    paint = mix(stripe, paint, filterstep(stripe_width, abs(zcomp(outward))));

    normal facing = faceforward(normalize(N), I);
    Ci = Os * (paint * (ambient() + diffuse(facing)) + gloss * specular(facing, -normalize(I), roughness));
}
