// A matte checkerboard in s and t, averaged over each sample's footprint so that it fades to grey in the distance.

// The integral from 0 to x of a wave that is 0 and 1 by turns, each for one unit.
float odd_length(float x) { return floor(x / 2) + max(mod(x, 2) - 1, 0); }

float odd_share(float x)
{
    float width = max(abs(Du(x) * du) + abs(Dv(x) * dv), 1e-3);
    return (odd_length(x + width / 2) - odd_length(x - width / 2)) / width;
}

surface checker(float squares = 8; color even = 0.8, odd = 0.08)
{
    float across = odd_share(s * squares), along = odd_share(t * squares);
    color paint = mix(even, odd, across + along - 2 * across * along);
    Ci = Os * Cs * paint * (ambient() + diffuse(faceforward(normalize(N), I)));
}
