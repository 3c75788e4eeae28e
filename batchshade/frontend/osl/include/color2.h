// One colour channel with alpha.

#pragma once
#define COLOR2_H

struct color2 { float r; float a; };

#define BS_T color2
#define BS_FIELDS(EACH, F) EACH(F, r), EACH(F, a)
#include "struct_math.h"
