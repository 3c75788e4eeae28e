// A colour with alpha.

#pragma once
#define COLOR4_H

struct color4 { color rgb; float a; };

#define BS_T color4
#define BS_FIELDS(EACH, F) EACH(F, rgb), EACH(F, a)
#include "struct_math.h"

color4 transformc(string from, string to, color4 c) { return { transformc(from, to, c.rgb), c.a }; }
