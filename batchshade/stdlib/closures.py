"""Closures: each sum, weighting and component is a record on the tape."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple

from batchshade.lanes import Float, Vec, any_of, record, select
from batchshade.stdlib import signature
from batchshade.stdlib.call import Call
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import call_op, op
from batchshade.stdlib.values import Closure, convert, scalars_of
from batchshade.types import CLOSURE, COLOR, INT, STRING, UNSIZED, Type

_ROUGHNESS = "float roughness_x, float roughness_y"
_TINTS = "color reflection_tint, color transmission_tint"
_HAIR_LOBES = ("R", "TT", "TRT")
BUILT_IN = (
    "emission()",
    "background()",
    "diffuse(normal N)",
    "oren_nayar(normal N, float sigma)",
    "translucent(normal N)",
    "phong(normal N, float exponent)",
    "ward(normal N, vector T, float ax, float ay)",
    "microfacet(string distribution, normal N, vector U, float xalpha, float yalpha, float eta, int refract)",
    "reflection(normal N, float eta)",
    "refraction(normal N, float eta)",
    "transparent()",
    "debug(string tag)",
    "holdout()",
    "subsurface(float eta, float g, color mfp, color albedo)",
    "oren_nayar_diffuse_bsdf(normal N, color albedo, float roughness)",
    "burley_diffuse_bsdf(normal N, color albedo, float roughness)",
    f"dielectric_bsdf(normal N, vector U, {_TINTS}, {_ROUGHNESS}, float ior, string distribution)",
    f"conductor_bsdf(normal N, vector U, {_ROUGHNESS}, color ior, color extinction, string distribution)",
    f"generalized_schlick_bsdf(normal N, vector U, {_TINTS}, {_ROUGHNESS}, color f0, color f90, float exponent, "
    "string distribution)",
    "translucent_bsdf(normal N, color albedo)",
    "transparent_bsdf()",
    "subsurface_bssrdf(normal N, color albedo, color radius, float anisotropy)",
    "sheen_bsdf(normal N, color albedo, float roughness)",
    "chiang_hair_bsdf(normal N, vector curve_direction, "
    + "".join(f"color tint_{lobe}, " for lobe in _HAIR_LOBES)
    + "float ior, "
    + "".join(f"float {way}_roughness_{lobe}, " for way in ("longitudinal", "azimuthal") for lobe in _HAIR_LOBES)
    + "float cuticle_angle, color absorption_coefficient)",
    "uniform_edf(color emittance)",
    "anisotropic_vdf(color albedo, color extinction, float anisotropy)",
    "medium_vdf(color albedo, float transmission_depth, color transmission_color, float anisotropy, float ior, "
    "int priority)",
    "layer(closure top, closure base)",
)
BUILT_IN_SIGNATURES = {each.name: each for text in BUILT_IN for each in signature.parse(f"closure {text}")}


class Combination(Enum):
    SUM = "the values are two closures"
    WEIGHTED = "the values are a closure and a colour"


class Component(NamedTuple):
    """A record's site. The values are the arguments; `literals` holds those that are constant strings."""

    name: str
    types: tuple[Type, ...]
    literals: tuple[str | None, ...]

    def fits(self, declared: signature.Signature) -> bool:
        """Whether the arguments are the declared ones, followed by pairs of a keyword and a value."""
        count = len(declared.parameters)
        return (
            len(self.types) >= count
            and (len(self.types) - count) % 2 == 0
            and all(map(_takes, declared.parameters, self.types))
            and None not in self.literals[count::2]
        )


def _takes(parameter: signature.Parameter, given: Type) -> bool:
    wanted = parameter.type
    return given.equivalent(wanted.array(given.length) if wanted.length == UNSIZED and given.is_array else wanted)


def add(a: Any, b: Any) -> Any:
    a, b = convert(a, CLOSURE), convert(b, CLOSURE)
    if a.literal == 0 or b.literal == 0:
        return b if a.literal == 0 else a
    return select((a == 0) & (b == 0), 0, Closure.of(record(Combination.SUM, a, b)))


def scale(closure: Closure, by: Any) -> Any:
    """A weight of zero gives the null closure."""
    weight: Vec = convert(by, COLOR).value
    if all(each.literal == 1 for each in weight):
        return closure
    is_something = (closure != 0) & any_of(each != 0 for each in weight)
    return select(is_something, Closure.of(record(Combination.WEIGHTED, closure, *weight)), 0)


def _is_registered(host: Any, component: Component) -> int:
    return host.renderer.closures.declaration(component) is not None


@call_op("closure")
def closure(call: Call) -> None:
    result, *args = call.args
    weight = Float.of(1) if args[0].type == STRING else args.pop(0).get()
    name, *values = (arg.get() for arg in args)
    types = tuple(arg.type for arg in args[1:])
    literals = tuple(value.literal if type_ == STRING else None for type_, value in zip(types, values, strict=True))
    component = Component(name.literal, types, literals)
    made = Closure.of(record(component, *scalars_of(values)))
    if component.name not in BUILT_IN_SIGNATURES or not component.fits(BUILT_IN_SIGNATURES[component.name]):
        (known,) = in_python(_is_registered, [INT], static=(component,), takes_host=True)
        # Keywords cannot be told from the fixed arguments for certain, but they are the pairs that end the list.
        count = len(types)
        while count >= 2 and literals[count - 2] is not None:
            count -= 2
        text = f"{component.name}({', '.join(f'{type_} arg{n}' for n, type_ in enumerate(types[:count], 1))})"
        call.fault(known == 0, 'unknown closure %s: add it with renderer.closures.register("%s")', name, text)
        made = select(known != 0, made, 0)
    result.set(scale(made, weight))


def _only_declared(call: Call) -> None:
    raise call.refusal(f"'{call.name}' is a closure, which the instruction 'closure' makes")


op(*(f"closure {text[:-1]}, options)" for text in BUILT_IN), takes="call")(_only_declared)
