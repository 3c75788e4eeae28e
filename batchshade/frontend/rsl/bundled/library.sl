// RSL's library, apart from lighting and the functions that are the same in OSL.
// Only here can RSL call OSL's functions, as osl_NAME, and declare an int. A name that starts with _ is private.

#define FOR_VALUES(F) F(float, float) F(color, color) F(point, vector) F(vector, vector) F(normal, vector)

float atan(float y, x) { return osl_atan2(y, x); }
float match(string pattern, subject) { return osl_regex_search(subject, pattern); }
string _basis(string name) { return name == "b-spline" ? "bspline" : name; }
string _shadername(string wanted, kind, name) { return wanted == kind || wanted == concat(kind, "source") ? name : "null"; }

point _uniform_seed() { ___draws += 1; return point(___draws, 0.5, 0.5); }
point _varying_seed() { ___draws += 1; return osl_hashnoise(P, ___draws) + vector(u, v, 0); }

// Components

#define AXIS(NAME, N) \
    float NAME##comp(point p) { return p[N]; } \
    void set##NAME##comp(output point p; float value) { p[N] = value; }
AXIS(x, 0) AXIS(y, 1) AXIS(z, 2)

float comp(color c; float index) { return c[index]; }
void setcomp(output color c; float index, value) { c[index] = value; }
float comp(matrix m; float row, column) { return m[row][column]; }
void setcomp(output matrix m; float row, column, value) { m[row][column] = value; }

// Derivatives. OSL has them across the image, and the chain rule gives those along the surface's parameters.

float _jacobian() { return osl_Dx(u) * osl_Dy(v) - osl_Dy(u) * osl_Dx(v); }
float _du() { return abs(osl_Dx(u)) + abs(osl_Dy(u)); }
float _dv() { return abs(osl_Dx(v)) + abs(osl_Dy(v)); }

#define DERIVATIVES(T, RESULT) \
    RESULT Du(T x) { return (osl_Dx(x) * osl_Dy(v) - osl_Dy(x) * osl_Dx(v)) / _jacobian(); } \
    RESULT Dv(T x) { return (osl_Dy(x) * osl_Dx(u) - osl_Dx(x) * osl_Dy(u)) / _jacobian(); } \
    RESULT Deriv(T x; float by) { return Du(x) / Du(by) + Dv(x) / Dv(by); }
FOR_VALUES(DERIVATIVES)

// On the side of Ng. A point with no derivatives keeps its normal.
normal calculatenormal(point p)
{
    vector n = osl_Dx(p) ^ osl_Dy(p);
    if (_jacobian() != 0)
        n /= _jacobian();
    return n == 0 ? N : n . Ng < 0 ? -n : n;
}

float _filterstep(float edge, from, to, width)
{
    float span = abs(to - from) * width, middle = (from + to) / 2;
    return span == 0 ? step(edge, middle) : clamp((middle - edge) / span + 0.5, 0, 1);
}

float _filterstep(float edge, x, width)
{
    float half = (abs(osl_Dx(x)) + abs(osl_Dy(x))) / 2;
    return _filterstep(edge, x - half, x + half, width);
}

// Spaces

string _space(string name) { return name == "current" ? "common" : name; }

#define TRANSFORM(T, NAME) \
    T NAME(string from, to; T x) { return osl_transform(_space(from), _space(to), T x); } \
    T NAME(string to; T x) { return NAME("current", to, x); } \
    T NAME(matrix m; T x) { return osl_transform(m, T x); } \
    T NAME(string from; matrix m; T x) { return NAME(m, NAME(from, "current", x)); }
TRANSFORM(point, transform) TRANSFORM(vector, vtransform) TRANSFORM(normal, ntransform)

string _color_space(string name) { return name == "xyz" ? "XYZ" : name == "yiq" ? "YIQ" : name == "xyy" ? "xyY" : name; }
color ctransform(string from, to; color c) { return osl_transformc(_color_space(from), _color_space(to), c); }
color ctransform(string to; color c) { return ctransform("rgb", to, c); }
color _from_color_space(string from; color c) { return ctransform(from, "rgb", c); }

matrix _from_matrix_space(string space; matrix m)
{
    matrix into = 1;
    osl_getmatrix("common", _space(space), into);
    return into * m;
}

matrix _rows(vector x, y, z, w)
{
    return matrix(x[0], x[1], x[2], 0, y[0], y[1], y[2], 0, z[0], z[1], z[2], 0, w[0], w[1], w[2], 1);
}

matrix translate(matrix m; vector by) { return m * _rows((1, 0, 0), (0, 1, 0), (0, 0, 1), by); }
matrix scale(matrix m; point by) { return m * _rows((by[0], 0, 0), (0, by[1], 0), (0, 0, by[2]), 0); }

matrix rotate(matrix m; float angle; vector axis)
{
    return m * _rows(rotate((1, 0, 0), angle, axis), rotate((0, 1, 0), angle, axis), rotate((0, 0, 1), angle, axis), 0);
}

// Without a camera, current space is taken for camera space, and the clipping planes for 0 and 1.
float depth(point p)
{
    float clip[2] = {0, 1};
    point q = osl_getattribute("camera:clip", clip) ? transform("camera", p) : p;
    return (q[2] - clip[0]) / (clip[1] - clip[0]);
}

// Geometry

float ptlined(point start, end, query) { return osl_distance(start, end, query); }

void fresnel(vector incident, n; float eta; output float reflected, transmitted; output vector reflection, refraction)
{
    osl_fresnel(normalize(incident), normalize(n), eta, reflected, transmitted, reflection, refraction);
    transmitted = 1 - reflected;
}

void fresnel(vector incident, n; float eta; output float reflected, transmitted)
{
    vector reflection, refraction;
    fresnel(incident, n, eta, reflected, transmitted, reflection, refraction);
}

// Textures. Four corners may come in either order around or across, so the extents start from the first alone.

#define CORNERS(T, RESULT) \
    RESULT _centre(T a, b, c, d) { return (a + b + c + d) / 4; } \
    RESULT _across(T a, b, c, d) { return b - a; } \
    RESULT _down(T a, b, c, d) { return (c + d - a - b) / 2; }
CORNERS(float, float) CORNERS(vector, vector)

/* A latitude-longitude map has its pole along z here, and along y for OSL's lookup. */
vector _pole_along_y(vector d) { return vector(-ycomp(d), zcomp(d), xcomp(d)); }

float _exists(string map)
{
    int exists;
    osl_gettextureinfo(map, "exists", exists);
    return exists;
}

float textureinfo(string map, name; output float size[2])
{
    int pixels[2];
    if (name != "resolution" || !_exists(map) || !osl_gettextureinfo(map, name, pixels))
        return 0;
    size[0] = pixels[0];
    size[1] = pixels[1];
    return 1;
}

float textureinfo(string map, name; output float value)
{
    int whole;
    if (!_exists(map) || !osl_gettextureinfo(map, name, whole))
        return 0;
    value = whole;
    return 1;
}

float textureinfo(string map, name; output string value)
{
    string format;
    if (name != "type" || !_exists(map) || !osl_gettextureinfo(map, "textureformat", format))
        return 0;
    value = match("Shadow", format) ? "shadow" : match("Environment", format) ? "environment" : "texture";
    return 1;
}

float textureinfo(string map, name; output matrix value)
{
    string own = name == "viewingmatrix" ? "worldtocamera" : name == "projectionmatrix" ? "worldtoscreen" : "";
    matrix from_world;
    if (own == "" || !_exists(map) || !osl_gettextureinfo(map, own, from_world))
        return 0;
    value = matrix "world" 1 * from_world;
    return 1;
}

// The share of a square of samples whose depths in the map are nearer to its camera than the point is.
float _shadow(string map; point p; float bias, blur, width, samples)
{
    matrix view, projection;
    float size[2];
    if (!textureinfo(map, "viewingmatrix", view) || !textureinfo(map, "projectionmatrix", projection)) {
        osl_error("\"%s\" is not a shadow map: it must exist, and have worldtocamera and worldtoscreen matrices", map);
        return 0;
    }
    textureinfo(map, "resolution", size);
    point screen = transform(projection, p);
    float z = zcomp(transform(view, p)) - bias, side = clamp(ceil(sqrt(samples)), 1, 32), hidden = 0, i, j;
    if (z <= 0 || abs(screen[0]) > 1 || abs(screen[1]) > 1)
        return 0;
    for (i = 0; i < side; i += 1)
        for (j = 0; j < side; j += 1) {
            float x = (1 + screen[0]) / 2 + ((i + 0.5) / side - 0.5) * (blur + width / size[0]);
            float y = (1 - screen[1]) / 2 + ((j + 0.5) / side - 0.5) * (blur + width / size[1]);
            hidden += osl_texture(map, x, y, 0, 0, 0, 0, "interp", "closest", "wrap", "clamp") < z;
        }
    return hidden / (side * side);
}
