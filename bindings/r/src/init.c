// Registers the functions that rust/src marks #[savvy], and raises their errors in R.

#include <stdint.h>

#include <Rinternals.h>
#include <R_ext/Rdynload.h>

// Each routine's name and number of arguments.
#define ROUTINES(X)       \
  X(catalogue, 0)         \
  X(checks, 4)            \
  X(comparison, 1)        \
  X(draws, 2)             \
  X(expression_kind, 1)   \
  X(fit_load, 1)          \
  X(fit_new, 2)           \
  X(fit_save, 2)          \
  X(fit_summarised, 2)    \
  X(fit_with_criteria, 2) \
  X(linear_predictor, 2)  \
  X(log_likelihoods, 2)   \
  X(plot_sketch, 3)       \
  X(pointwise, 1)         \
  X(pooled, 2)            \
  X(predictions, 2)       \
  X(quote_name, 1)        \
  X(rehearse_panic, 0)    \
  X(report_save, 3)       \
  X(text_save, 2)         \
  X(require_column, 3)    \
  X(require_label, 3)

#define PARAMETERS_0 void
#define PARAMETERS_1 SEXP a
#define PARAMETERS_2 SEXP a, SEXP b
#define PARAMETERS_3 SEXP a, SEXP b, SEXP c
#define PARAMETERS_4 SEXP a, SEXP b, SEXP c, SEXP d
#define ARGUMENTS_0
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d

// savvy sets a result's lowest bit to mark a message or a suspended jump. Only here, with no Rust
// frame left on the stack, may R jump.
static SEXP unwrapped(SEXP result) {
  SEXP value = (SEXP)((uintptr_t)result & ~(uintptr_t)1);
  if (value == result) return value;
  if (TYPEOF(value) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(value));
  R_ContinueUnwind(value);
}

#define DEFINE(name, count)                     \
  SEXP savvy_##name##__ffi(PARAMETERS_##count); \
  static SEXP name(PARAMETERS_##count) { return unwrapped(savvy_##name##__ffi(ARGUMENTS_##count)); }
ROUTINES(DEFINE)

#define REGISTER(name, count) {#name, (DL_FUNC)&name, count},
static const R_CallMethodDef routines[] = {ROUTINES(REGISTER){NULL, NULL, 0}};

void hazbayes_adopt_r(void);

void R_init_hazbayes(DllInfo *dll) {
  hazbayes_adopt_r();
  R_registerRoutines(dll, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
}
