// Python's meaning for the operators and functions where OSL's differs. Dividing by zero gives zero, as in OSL.

int python_mod(int a, int b)
{
    int remainder = a % b;
    return remainder != 0 && (remainder ^ b) < 0 ? remainder + b : remainder;
}

int python_floordiv(int a, int b) { return a / b - (a % b != 0 && (a ^ b) < 0); }

int python_pow(int base, int exponent)
{
    int result = 1, square = base;
    for (int rest = exponent; rest > 0; rest >>= 1) {
        if (rest & 1)
            result *= square;
        square *= square;
    }
    return result;
}

// A half goes to the even neighbour.
int python_round(float x) { return (int) (abs(x - trunc(x)) == 0.5 ? 2 * round(x / 2) : round(x)); }

int python_index(int index, int count) { return index < 0 ? index + count : index; }

int python_range_length(int start, int stop, int stride) { return -python_floordiv(start - stop, stride); }
