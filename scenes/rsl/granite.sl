// Polished granite: grains of feldspar, quartz and mica, in a mottled ground. Its Cout is that of granite.osl.

#define SIGNED(unsigned_noise) (2 * unsigned_noise - 1)

float turbulence(point p; uniform float octaves)
{
    float total = 0;
    uniform float size = 1, octave;
    for (octave = 0; octave < octaves; octave += 1) {
        total += abs(SIGNED(float noise(p / size))) * size;
        size *= 0.5;
    }
    return total;
}

surface granite(float scale = 9, octaves = 5;
                color feldspar = color(0.62, 0.42, 0.36);
                color quartz = color(0.72, 0.70, 0.68);
                color mica = color(0.03, 0.03, 0.04);
                float polish = 0.08;
                output varying color Cout = 0)
{
    point p = P * scale;
    float mottle = turbulence(p, octaves);
    color grain = cellnoise(5 * p + 0.8 * SIGNED(vector noise(4 * p)));
    color stone = mix(quartz, feldspar, smoothstep(0.3, 0.6, 0.5 * comp(grain, 0) + mottle * 0.6));
    float fleck = smoothstep(0.85, 0.95, comp(grain, 2) + 0.2 * (mottle - 0.4));
    Cout = mix(stone * (0.7 + 0.3 * comp(grain, 1)), mica, fleck);

    normal facing = faceforward(normalize(N), I);
    Ci = (1 - polish) * Cout * (ambient() + diffuse(facing)) + polish * trace(P, reflect(I, facing));
}
