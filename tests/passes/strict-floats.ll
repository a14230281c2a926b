; z15 after strict-floats: each lane is divided in its turn, and `rint` is left to the library.
define double @f(<2 x double> %a, <2 x double> %b) strictfp {
  %q = call <2 x double> @llvm.experimental.constrained.fdiv.v2f64(<2 x double> %a, <2 x double> %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %x = extractelement <2 x double> %q, i32 0
  %r = call double @llvm.experimental.constrained.rint.f64(double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %r
}
