// A vector in four dimensions, or a point in homogeneous coordinates.

#pragma once
#define VECTOR4_H

struct vector4 { float x; float y; float z; float w; };

#define BS_T vector4
#define BS_FIELDS(EACH, F) EACH(F, x), EACH(F, y), EACH(F, z), EACH(F, w)
#include "struct_math.h"

float dot(vector4 a, vector4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
float length(vector4 a) { return sqrt(dot(a, a)); }
vector4 normalize(vector4 a) { return a / length(a); }
vector vec4ToVec3(vector4 a) { return vector(a.x, a.y, a.z) / a.w; }

vector4 transform(matrix m, vector4 row)
{
    float times_column(int j) { return dot(row, vector4(m[0][j], m[1][j], m[2][j], m[3][j])); }
    return { times_column(0), times_column(1), times_column(2), times_column(3) };
}

vector4 transform(string from, string to, vector4 row) { return transform(matrix(from, to), row); }
