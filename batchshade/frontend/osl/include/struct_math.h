// The operators and functions that vector2, vector4, color2 and color4 share, each applied field by field.
// The including header defines BS_T as the struct, and BS_FIELDS(EACH, F) as EACH(F, name) for each field.

#define BS_DEFINE(NAME, PARAMETERS, EACH, F) BS_T NAME PARAMETERS { return BS_T(BS_FIELDS(EACH, F)); }

// Each S stands for a struct's field, and each F for a float.
#define BS_S(F, field) F(a.field)
#define BS_SS(F, field) F(a.field, b.field)
#define BS_SF(F, field) F(a.field, b)
#define BS_SSS(F, field) F(a.field, b.field, c.field)
#define BS_SSF(F, field) F(a.field, b.field, c)
#define BS_SFF(F, field) F(a.field, b, c)
#define BS_FFS(F, field) F(a, b, c.field)
#define BS_S_OP_S(OP, field) a.field OP b.field
#define BS_S_OP_F(OP, field) a.field OP b
#define BS_F_OP_S(OP, field) a OP b.field

#define BS_UNARY(F) BS_DEFINE(F, (BS_T a), BS_S, F)
#define BS_BINARY(F) BS_DEFINE(F, (BS_T a, BS_T b), BS_SS, F) BS_DEFINE(F, (BS_T a, float b), BS_SF, F)
#define BS_ON_STRUCT(NAME, OP) \
    BS_DEFINE(NAME, (BS_T a, BS_T b), BS_S_OP_S, OP) BS_DEFINE(NAME, (float a, BS_T b), BS_F_OP_S, OP)
#define BS_OPERATOR(NAME, OP) BS_ON_STRUCT(NAME, OP) BS_DEFINE(NAME, (BS_T a, float b), BS_S_OP_F, OP)

BS_DEFINE(__operator__neg__, (BS_T a), BS_S, -)
BS_OPERATOR(__operator__add__, +)
BS_OPERATOR(__operator__sub__, -)
BS_OPERATOR(__operator__mul__, *)
BS_ON_STRUCT(__operator__div__, /)
BS_T __operator__div__(BS_T a, float b) { return a * (1 / b); }

#define BS_DIFFERS(unused, field) differs |= a.field != b.field
int __operator__neq__(BS_T a, BS_T b) { int differs = 0; BS_FIELDS(BS_DIFFERS, ); return differs; }
int __operator__eq__(BS_T a, BS_T b) { return !(a != b); }

BS_UNARY(abs) BS_UNARY(sign) BS_UNARY(ceil) BS_UNARY(floor)
BS_UNARY(sqrt) BS_UNARY(exp) BS_UNARY(log) BS_UNARY(log2)
BS_UNARY(sin) BS_UNARY(cos) BS_UNARY(tan) BS_UNARY(asin) BS_UNARY(acos)
BS_BINARY(min) BS_BINARY(max) BS_BINARY(fmod) BS_BINARY(pow) BS_BINARY(atan2)

BS_DEFINE(mix, (BS_T a, BS_T b, float c), BS_SSF, mix)
BS_DEFINE(clamp, (BS_T a, BS_T b, BS_T c), BS_SSS, clamp)
BS_DEFINE(clamp, (BS_T a, float b, float c), BS_SFF, clamp)
BS_DEFINE(smoothstep, (BS_T a, BS_T b, BS_T c), BS_SSS, smoothstep)
BS_DEFINE(smoothstep, (float a, float b, BS_T c), BS_FFS, smoothstep)

#undef BS_T
#undef BS_FIELDS
