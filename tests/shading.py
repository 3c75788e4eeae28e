"""Short ways to compile and shade in tests."""

import batchshade as bs


def shader(body, params="output float out = 0", before=""):
    return bs.compile(f"{before}shader test({params})\n{{\n{body}\n}}", "test.osl")


def printed(body, engine, batch=None, params="", before="", **options):
    """What the statements print, on one point unless a batch is given. No error may be logged."""
    log = shader(body, params, before).shade(batch or bs.Batch(u=[0.5]), engine=engine, **options).log
    assert not log.errors, str(log)
    return log.printed
