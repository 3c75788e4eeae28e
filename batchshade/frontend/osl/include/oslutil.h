// Helpers for debugging and diagrams.

#ifndef OSLUTIL_H
#define OSLUTIL_H

// 1 on a line along the edges of the face being shaded, and 0 elsewhere. `faces` is "triangles", "polygons" or
// "patches", and the renderer gives their corners as attributes. The width is in pixels, or else in common space.
float wireframe(string faces, float width, int in_pixels)
{
    float across_view(vector change) { return length(change - I * dot(change, I)); }

    if (raytype("path:diffuse"))
        return 0;
    point corners[64];
    int count = 0;
    if (faces == "triangles") {
        count = 3 * getattribute("geom:trianglevertices", corners);
    } else if (faces == "polygons" || faces == "patches") {
        if (getattribute("geom:numpolyvertices", count))
            count *= count >= 3 && getattribute("geom:polyvertices", corners);
    }
    float reach = 0.5 * width * (in_pixels ? (across_view(Dx(P)) + across_view(Dy(P))) / 2 : 1.0);
    int is_near = 0;
    for (int at = 0; at < count; ++at) {
        vector edge = corners[(at + 1) % count] - corners[at];
        is_near |= length(cross(edge, P - corners[at])) < abs(reach) * length(edge);
    }
    return is_near;
}

float wireframe(string faces, float width) { return wireframe(faces, width, 1); }
float wireframe(string faces) { return wireframe(faces, 1.0); }
float wireframe() { return wireframe("polygons"); }

// 1 where the pixel (s, t) is inked, in a line of ASCII text whose cells are 8 pixels wide and 14 high.
// The text repeats, with a gap, along each axis that wraps. `jitter` then shifts it by up to 15 pixels each way.
float draw_string(string text, float s, float t, int wrap_s, int wrap_t, int jitter)
{
    int wrapped(int x, int period) { return (x % period + period) % period; }

    // Seven rows for each character from '!' to '~'. A row is five bits, counted up from the digit 0.
    string glyphs =
        "4444404" "::00000" "0:O:O:0" "4?D>5N4" "II248CC" "8DD8EB=" "4400000" "2444442" "8444448" "0E>4>E0"
        "044O440" "0000048" "000>000" "0000004" "122488@" ">AAEAA>" "4<D444O" ">A168@O" "N11>11N" "AAAO111"
        "O@@N11N" ">@@NAA>" "O122444" ">AA>AA>" ">AA?11>" "0040040" "0040048" "03<@<30" "00O0O00" "0H616H0"
        ">A16404" ">AGEG@?" "4:AAOAA" "NAANAAN" "?@@@@@?" "NAAAAAN" "O@@L@@O" "O@@L@@@" "?@@CAA?" "AAAOAAA"
        "O44444O" "11111A>" "AABLBAA" "@@@@@@O" "AKEAAAA" "AIIECCA" ">AAAAA>" "NAAN@@@" ">AAAAB=" "NAANBAA"
        "?@@>11N" "O444444" "AAAAAA>" "AAA::44" "AAAAEKA" "A::4::A" "AA:4444" "O1248@O" "6444446" "@884221"
        "<44444<" "4:00000" "000000O" "8400000" "00?AAC=" "@@NAAAN" "00?@@@?" "11?AAA?" "00>AO@?" "78N8888"
        "00?A?1N" "@@NAAAA" "40<444O" "206222L" "@@ABLBA" "<444443" "00NEEEE" "00NAAAA" "00>AAA>" "00NAN@@"
        "00?A?11" "00GH@@@" "00?@>1N" "88N8887" "00AAAA?" "00AA::4" "00AAEE:" "00A:4:A" "00AA?1N" "00O248O"
        "3448443" "4444444" "H44244H" "008E200";

    int x = int(floor(s)), y = int(floor(t));
    if (wrap_s)
        x = wrapped(x + (jitter & 15), 8 * strlen(text) + 14);
    if (wrap_t)
        y = wrapped(y + (jitter >> 16 & 15), 28);
    int glyph = getchar(text, x / 8) - 33, column = x % 8 - 1;
    if (glyph < 0 || glyph >= 94 || column < 0 || column >= 5 || y < 0 || y >= 14)
        return 0;
    return (getchar(glyphs, 7 * glyph + y / 2) - 48) >> (4 - column) & 1;
}

#endif
