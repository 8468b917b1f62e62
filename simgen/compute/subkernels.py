"""Compile subkernels only as far as the kernels that inline them need.

For each function that it compiles, numba optimises a copy of all that the function calls, and makes machine code of
it. For a chain of calls that repeats the work at every level. A subkernel stops at simplified LLVM code, which is
optimised and made into machine code only as part of a kernel.
"""

from typing import Any, NoReturn

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering


class _InlinedLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringForInlining(NativeLowering):
    _name = "simgen_lowering_for_inlining"

    def run_pass(self, state: Any) -> bool:
        name = state.func_id.func_qualname

        def entry_point(*arguments: Any) -> NoReturn:
            raise TypeError(f"{name} is a subkernel, which only compiled code can call")

        state.library = _InlinedLibrary(state.targetctx.codegen(), name)
        state.flags.no_compile = True
        super().run_pass(state)
        # A caller finds the code by its entry point.
        state.targetctx.insert_user_function(entry_point, state.cr.fndesc, [state.library])
        state.cr = state.cr._replace(cfunc=entry_point)
        return True


class _SubkernelCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_LoweringForInlining if each is NativeLowering else each, text) for each, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        # This is the subkernels' second round, as numba would give them. Drawing is 2% slower without it.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(Compiler):
    """numba's compiler, for a function that inlines subkernels."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class Subkernel(CPUDispatcher):
    """Stands for a function in compiled code, and compiles it for each set of argument types that it is called with."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_SubkernelCompiler)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile once more for each value of a constant argument, which LLVM fills in anyway."""
        try:
            return super().get_call_template(tuple(map(_as_variable, args)), kws)
        except TypingError:  # The constant is needed, such as to choose from a tuple of several types.
            return super().get_call_template(args, kws)


def _as_variable(kind: Any) -> Any:
    return kind.literal_type if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral) else kind
