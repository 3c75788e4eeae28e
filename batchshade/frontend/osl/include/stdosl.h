// The part of OSL's standard library that is written in OSL. Every compilation starts with it.
// The functions that are single instructions, and the closures, are declared in batchshade.stdlib.

#define STDOSL_H

#define M_PI       3.14159265358979323846
#define M_PI_2     1.57079632679489661923
#define M_PI_4     0.78539816339744830962
#define M_2_PI     0.63661977236758134308
#define M_2PI      6.28318530717958647693
#define M_4PI      12.5663706143591729539
#define M_2_SQRTPI 1.12837916709551257390
#define M_E        2.71828182845904523536
#define M_LN2      0.69314718055994530942
#define M_LN10     2.30258509299404568402
#define M_LOG2E    1.44269504088896340736
#define M_LOG10E   0.43429448190325182765
#define M_SQRT2    1.41421356237309504880
#define M_SQRT1_2  0.70710678118654752440

// Mathematics

#define REAL(T) \
    T degrees(T angle) { return angle * (180.0 / M_PI); } \
    T radians(T angle) { return angle * (M_PI / 180.0); }
#define MOD(T, DIVISOR) T mod(T x, DIVISOR period) { return x - period * floor(x / period); }
#define CLAMP(T) T clamp(T x, T low, T high) { return max(min(x, high), low); }
#define LOG(T) T log(T x, float base) { return log(x) / log(base); }
#define TRIPLE(T) REAL(T) MOD(T, T) MOD(T, float) CLAMP(T)

TRIPLE(normal) TRIPLE(vector) TRIPLE(point) TRIPLE(color)
REAL(float) MOD(float, float) CLAMP(float) CLAMP(int)
LOG(point) LOG(vector) LOG(color) LOG(float)

// OSL truncates the quotient of two ints before it takes the floor, so here the sign is that of x.
int mod(int x, int period) { return x - x / period * period; }

float hypot(float x, float y) { return sqrt(x * x + y * y); }
float hypot(float x, float y, float z) { return sqrt(x * x + y * y + z * z); }

// Geometry

float distance(point start, point end, point query)
{
    vector span = end - start;
    float along = clamp(dot(query - start, span) / dot(span, span), 0.0, 1.0);  // division by zero gives zero
    return distance(query, start + span * along);
}

vector faceforward(vector n, vector incident, vector reference) { return dot(incident, reference) > 0 ? -n : n; }
vector faceforward(vector n, vector incident) { return faceforward(n, incident, Ng); }

vector reflect(vector incident, vector n) { return incident - n * (2 * dot(incident, n)); }

vector refract(vector incident, vector n, float eta)
{
    float cos_in = dot(incident, n);
    float cos_out_squared = 1 - eta * eta * (1 - cos_in * cos_in);
    return cos_out_squared < 0 ? vector(0) : incident * eta - n * (eta * cos_in + sqrt(cos_out_squared));
}

// Cook and Torrance's form of the reflectance of unpolarised light.
void fresnel(vector incident, normal n, float eta, output float reflected, output float transmitted,
             output vector reflection, output vector refraction)
{
    float c = abs(dot(incident, n));
    float g_squared = 1 / (eta * eta) - 1 + c * c;
    vector mirrored = reflect(incident, n);
    vector bent = 0;
    float share = 1;
    if (g_squared >= 0) {
        float g = sqrt(g_squared);
        float perpendicular = (g - c) / (g + c);
        float ratio = (c * (g + c) - 1) / (c * (g - c) + 1);
        share = 0.5 * (1 + ratio * ratio) * (perpendicular * perpendicular);
        bent = refract(incident, n, eta);
    }
    transmitted = (1 - share) * eta * eta;
    reflected = share;
    reflection = mirrored;
    refraction = bent;
}

void fresnel(vector incident, normal n, float eta, output float reflected, output float transmitted)
{
    vector reflection, refraction;
    fresnel(incident, n, eta, reflected, transmitted, reflection, refraction);
}

// Rodrigues' formula. An axis of no length only scales by the cosine.
point rotate(point p, float angle, point axis_start, point axis_end)
{
    vector axis = normalize(axis_end - axis_start);
    vector arm = p - axis_start;
    float sine, cosine;
    sincos(angle, sine, cosine);
    return axis_start + (arm * cosine + cross(axis, arm) * sine + axis * (dot(axis, arm) * (1 - cosine)));
}

point rotate(point p, float angle, vector axis) { return rotate(p, angle, point(0), axis); }

#define TRANSFORM(T) T transform(string space, T x) { return transform("common", space, x); }
TRANSFORM(normal) TRANSFORM(vector) TRANSFORM(point)

color transformc(string space, color c) { return transformc("rgb", space, c); }
int getmatrix(string space, output matrix to_common) { return getmatrix(space, "common", to_common); }

// Steps

float linearstep(float low, float high, float x)
{
    return low == high ? step(low, x) : clamp((x - low) / (high - low), 0.0, 1.0);
}

// A linear step whose two corners are rounded by parabolas, which reach `radius` to either side.
float smooth_linearstep(float low, float high, float x, float radius)
{
    if (low == high)
        return step(low, x);
    float scale = 1 / (high - low);
    float t = (x - low) * scale, r = radius * scale;
    if (t <= -r)
        return 0;
    if (t >= r && t <= 1 - r)
        return t;
    if (t >= 1 + r)
        return 1;
    float inside = t < r ? t + r : 1 + r - t;
    float corner = 0.25 / r * inside * inside;
    return t < r ? corner : 1 - corner;
}

#define STEP(T, F) \
    T F(T a, T b, T x) { return T(F(a[0], b[0], x[0]), F(a[1], b[1], x[1]), F(a[2], b[2], x[2])); }
#define STEPS(T) STEP(T, smoothstep) STEP(T, linearstep) \
    T smooth_linearstep(T a, T b, T x, T radius) { \
        T each; \
        each[0] = smooth_linearstep(a[0], b[0], x[0], radius[0]); \
        each[1] = smooth_linearstep(a[1], b[1], x[1], radius[1]); \
        each[2] = smooth_linearstep(a[2], b[2], x[2], radius[2]); \
        return each; \
    }
STEPS(color) STEPS(vector)

// The step, filtered by a box as wide as both changes together.
float aastep(float edge, float x, float edge_change, float x_change)
{
    float width = abs(edge_change) + abs(x_change);
    float low = edge - 0.5 * width, high = edge + 0.5 * width;
    return x <= low ? 0.0 : x >= high ? 1.0 : (x - low) / width;
}

float aastep(float edge, float x, float x_change) { return aastep(edge, x, filterwidth(edge), x_change); }
float aastep(float edge, float x) { return aastep(edge, x, filterwidth(x)); }

// Strings

string substr(string text, int start) { return substr(text, start, strlen(text)); }
string concat(string a, string b, string c) { return concat(a, concat(b, c)); }
string concat(string a, string b, string c, string d) { return concat(a, concat(b, c, d)); }
string concat(string a, string b, string c, string d, string e) { return concat(a, concat(b, c, d, e)); }
string concat(string a, string b, string c, string d, string e, string f) { return concat(a, concat(b, c, d, e, f)); }

// Closures

#define BLEND(T) closure color mix(closure color a, closure color b, T t) { return a * (1 - t) + b * t; }
BLEND(float) BLEND(color)

closure color reflection(normal n) { return reflection(n, 0.0); }

closure color microfacet(string distribution, normal n, float roughness, float eta, int refracts)
{
    return microfacet(distribution, n, vector(0), roughness, roughness, eta, refracts);
}

// Gulbrandsen's mapping from a metal's colours, face on and at the edge, to its complex index of refraction.
void artistic_ior(color reflectivity, color edge_tint, output color ior, output color extinction)
{
    color r = clamp(reflectivity, 0.0, 0.99);
    color n = mix((1 + sqrt(r)) / (1 - sqrt(r)), (1 - r) / (1 + r), edge_tint);
    extinction = sqrt(max(((n + 1) * (n + 1) * r - (n - 1) * (n - 1)) / (1 - r), 0.0));
    ior = n;
}

// Rays

#define IS_RAY(NAME) int is##NAME##ray() { return raytype(#NAME); }
IS_RAY(camera) IS_RAY(diffuse) IS_RAY(glossy) IS_RAY(shadow)

#undef REAL
#undef MOD
#undef CLAMP
#undef LOG
#undef TRIPLE
#undef TRANSFORM
#undef STEP
#undef STEPS
#undef BLEND
#undef IS_RAY
