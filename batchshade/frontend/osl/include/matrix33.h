// A 3 x 3 matrix, kept in the upper left of a 4 x 4 one.

#pragma once
#define MATRIX33_H

struct matrix33 { matrix m; };

matrix matrix33To44(matrix33 a) { return a.m; }

matrix33 matrix44To33(matrix m)
{
    return { matrix(m[0][0], m[0][1], m[0][2], 0,
                    m[1][0], m[1][1], m[1][2], 0,
                    m[2][0], m[2][1], m[2][2], 0,
                    0, 0, 0, 1) };
}

int isValidAs33(matrix m) { return m == matrix33To44(matrix44To33(m)); }

#define BS_MATRIX_OPERATOR(NAME, OP) \
    matrix33 NAME(matrix33 a, matrix33 b) { return { a.m OP b.m }; } \
    matrix33 NAME(matrix33 a, float b) { return { a.m OP b }; } \
    matrix33 NAME(float a, matrix33 b) { return { a OP b.m }; }
BS_MATRIX_OPERATOR(__operator__mul__, *)
BS_MATRIX_OPERATOR(__operator__div__, /)

matrix33 __operator__neg__(matrix33 a) { return { -a.m }; }
int __operator__eq__(matrix33 a, matrix33 b) { return a.m == b.m; }
int __operator__neq__(matrix33 a, matrix33 b) { return a.m != b.m; }

float determinant(matrix33 a) { return determinant(a.m); }
matrix33 transpose(matrix33 a) { return { transpose(a.m) }; }

#define BS_MATRIX_TRANSFORM(T) T transform(matrix33 a, T x) { return transform(a.m, x); }
BS_MATRIX_TRANSFORM(point) BS_MATRIX_TRANSFORM(vector) BS_MATRIX_TRANSFORM(normal)
