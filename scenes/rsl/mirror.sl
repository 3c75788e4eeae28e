// A tinted mirror, which by Schlick's formula turns white at grazing angles.

surface mirror(color tint = 0.9)
{
    vector incident = normalize(I);
    normal facing = faceforward(normalize(N), I);
    color reflectance = mix(tint * Cs, color 1, pow(1 - abs(incident . facing), 5));
    Ci = Os * reflectance * trace(P, reflect(incident, facing));
}
