"""The program that a helper process runs. It imports nothing of ours, so that it is ready soon."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any

READY, FAILED = b"r", 1  # its first byte of output, and its exit status after an exception


def machine_for(triple: str, cpu: str, features: str) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="small")


def generate(text: str, target: tuple[str, str, str], as_assembly: bool) -> bytes:
    """The IR is already folded and shared, so few passes pay."""
    import llvmlite.binding as llvm

    with (
        llvm.create_context() as context,
        machine_for(*target) as machine,
        llvm.parse_assembly(text, context) as module,
        llvm.create_pipeline_tuning_options(speed_level=1) as tuning,
        llvm.create_pass_builder(machine, tuning) as builder,
    ):
        module.data_layout = str(machine.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_code_elimination_pass()
        passes.run(module, builder)
        passes.close()
        return bytes(machine.emit_assembly(module).encode() if as_assembly else machine.emit_object(module))


def _serve(answers: Any) -> None:
    requests = SimpleQueue[Any]()

    def listen() -> None:
        """The pipe closes when the parent ends, however it ends. LLVM may be busy then, so this is another thread."""
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    import llvmlite.binding  # noqa: F401

    answers.write(READY)
    while True:
        answers.flush()
        code = generate(*requests.get())
        answers.write(len(code).to_bytes(8) + code)


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    try:
        _serve(sys.stdout.buffer)
    except BaseException as failure:
        print(repr(failure), file=sys.stderr, flush=True)
        os._exit(FAILED)
