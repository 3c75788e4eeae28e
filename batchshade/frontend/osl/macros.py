"""Define and expand macros, by the rules of C."""

from __future__ import annotations

from typing import NamedTuple

from batchshade.frontend.core.report import Invalid, Report, line_of
from batchshade.frontend.core.tokens import Expansion, Token, kind_of, spell
from batchshade.ir.oso_values import quote

MAX_EXPANDED_TOKENS = 1_000_000

_POSITIONAL = ("__FILE__", "__LINE__", "__COUNTER__")


class Macro(NamedTuple):
    name: Token
    body: list[Token]
    # None for a macro that takes no parentheses.
    parameters: tuple[str, ...] | None = None
    is_variadic: bool = False


class Macros:
    def __init__(self, report: Report, defined: dict[str, Macro]) -> None:
        self.defined = dict(defined)
        self._report = report
        self._active: set[str] = set()
        self._work = 0
        self._counter = 0

    def __contains__(self, name: str) -> bool:
        return name in self.defined or name in (*_POSITIONAL, "__has_include")

    def define(self, name: Token, rest: list[Token]) -> None:
        takes_arguments = rest and rest[0].text == "(" and not rest[0].follows_space
        macro = _function_like(name, rest) if takes_arguments else Macro(name, rest)
        if macro.body and "##" in (macro.body[0].text, macro.body[-1].text):
            raise Invalid(name, "'##' cannot stand at either end of a macro")
        old = self.defined.get(name.text)
        if old and (old.parameters, spell(old.body)) != (macro.parameters, spell(macro.body)):
            self._report.warning(name, f"macro '{name.text}' is redefined", [f"it was defined at {line_of(old.name)}"])
        self.defined[name.text] = macro

    def expand(self, tokens: list[Token]) -> list[Token]:
        done: list[Token] = []
        # The input, last first. A string among it marks the end of the named macro's expansion.
        pending: list[Token | str] = [*reversed(tokens)]
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif (macro := self.defined.get(token.text)) is None:
                done.append(self._positional(token) if token.text in _POSITIONAL else token)
            elif token.is_final or token.text in self._active:
                done.append(token._replace(is_final=True))
            elif macro.parameters is not None and not self._opens_call(pending):
                done.append(token)
            else:
                try:
                    replacement = self._replace(macro, token, self._arguments(macro, token, pending))
                except Invalid as fault:
                    self._report.invalid(fault)
                    continue
                self._active.add(token.text)
                pending.append(token.text)
                pending += reversed(replacement)
        return done

    def _positional(self, token: Token) -> Token:
        if token.text == "__FILE__":
            return token._replace(kind="string", text=quote(token.source.name))
        self._counter += token.text == "__COUNTER__"
        return token._replace(kind="number", text=str(token.line if token.text == "__LINE__" else self._counter - 1))

    def _opens_call(self, pending: list[Token | str]) -> bool:
        while pending:
            following = pending[-1]
            if not isinstance(following, str):
                return following.text == "("
            self._active.discard(following)
            pending.pop()
        return False

    def _arguments(self, macro: Macro, use: Token, pending: list[Token | str]) -> dict[str, list[Token]]:
        if macro.parameters is None:
            return {}
        wanted, arguments = len(macro.parameters), list[list[Token]]([[]])
        pending.pop()
        depth = 1
        while True:
            if not pending:
                raise Invalid(use, f"the arguments of macro '{use.text}' have no closing ')'")
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
                continue
            depth += (token.text == "(") - (token.text == ")")
            if not depth:
                break
            if token.text == "," and depth == 1 and not (macro.is_variadic and len(arguments) == wanted):
                arguments.append([])
            else:
                arguments[-1].append(token._replace(is_final=True) if token.text in self._active else token)
        self._charge(use, sum(map(len, arguments)))
        if macro.is_variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            raise Invalid(use, f"macro '{use.text}' takes {wanted} arguments, not {len(arguments)}")
        return dict(zip(macro.parameters, arguments, strict=False))

    def _replace(self, macro: Macro, use: Token, arguments: dict[str, list[Token]]) -> list[Token]:
        place = (use.source, use.line, use.column, Expansion(macro.name, use.expansion))
        variadic = macro.parameters[-1] if macro.parameters and macro.is_variadic else None
        body = _resolve_optional(macro.body, bool(arguments[variadic])) if variadic else macro.body
        texts = ["", *(token.text for token in body), ""]
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        # Where the operand that a following ## would paste onto begins. It may be empty.
        operand_start = 0
        for before, token, after in zip(texts, body, texts[2:], strict=False):
            text = token.text
            if text == "##" or (text == "#" and after in arguments):
                continue
            if text not in arguments:
                piece = [Token(token.kind, text, token.follows_space, *place)]
            elif before == "#":
                piece = [Token("string", quote(spell(arguments[text])), True, *place)]
                self._charge(use, len(piece[0].text))
            elif "##" in (before, after):
                piece = arguments[text]
            else:
                if text not in expanded:
                    expanded[text] = self.expand(arguments[text])
                piece = expanded[text]
            self._charge(use, len(piece) + 1)
            if before != "##" or len(result) == operand_start:
                operand_start = len(result)
                result += _spaced(piece, token.follows_space)
            elif text == variadic and result[-1].text == ",":
                # As in GNU C: `, ## __VA_ARGS__` drops the comma when there are no arguments.
                result[-1:] = [result[-1], *piece] if piece else []
            elif piece:
                result[-1:] = [self._paste(result[-1], piece[0]), *piece[1:]]
        return _spaced(result, use.follows_space)

    def _paste(self, left: Token, right: Token) -> Token:
        text = left.text + right.text
        self._charge(left, len(text))
        kind = kind_of(text)
        if kind is None:
            raise Invalid(left, f"pasting '{left.text}' and '{right.text}' does not give one token")
        return left._replace(kind=kind, text=text, is_final=False)

    def _charge(self, at: Token, work: int) -> None:
        self._work += work
        if self._work > MAX_EXPANDED_TOKENS:
            raise self._report.fatal(at, f"macros expand to more than {MAX_EXPANDED_TOKENS} tokens")


def _resolve_optional(body: list[Token], has_arguments: bool) -> list[Token]:
    """`__VA_OPT__(x)` stands for x only when there are variable arguments."""
    kept, depth = list[Token](), 0
    for token in body:
        if token.text == "__VA_OPT__" and not depth:
            depth = 1
        elif not depth:
            kept.append(token)
        else:
            is_inside = depth > 1
            depth += (token.text == "(") - (token.text == ")")
            if depth <= 1:
                depth = 0
            elif is_inside and has_arguments:
                kept.append(token)
    return kept


def _spaced(tokens: list[Token], follows_space: bool) -> list[Token]:
    if not tokens or tokens[0].follows_space == follows_space:
        return tokens
    return [tokens[0]._replace(follows_space=follows_space), *tokens[1:]]


def _function_like(name: Token, rest: list[Token]) -> Macro:
    texts = [token.text for token in rest]
    if ")" not in texts:
        raise Invalid(name, f"the parameters of macro '{name.text}' have no closing ')'")
    close = texts.index(")")
    parameters = [part.strip() for part in " ".join(texts[1:close]).split(",")] if close > 1 else []
    is_variadic = texts[close - 1] == "..."
    if is_variadic:
        parameters[-1] = parameters[-1].removesuffix("...").strip() or "__VA_ARGS__"
    if len(set(parameters)) < len(parameters) or any(kind_of(each) != "name" for each in parameters):
        raise Invalid(name, f"the parameters of macro '{name.text}' must be distinct names, with commas between")
    return Macro(name, rest[close + 1 :], tuple(parameters), is_variadic)
