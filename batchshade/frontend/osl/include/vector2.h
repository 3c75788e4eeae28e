// A vector in two dimensions.

#pragma once
#define VECTOR2_H

struct vector2 { float x; float y; };

#define BS_T vector2
#define BS_FIELDS(EACH, F) EACH(F, x), EACH(F, y)
#include "struct_math.h"

float dot(vector2 a, vector2 b) { return a.x * b.x + a.y * b.y; }
float length(vector2 a) { return sqrt(dot(a, a)); }
vector2 normalize(vector2 a) { return a / length(a); }
vector2 mod(vector2 a, vector2 b) { return { mod(a.x, b.x), mod(a.y, b.y) }; }
