# Computing a model's variables, for the fit and again for new data.

# A variable has a `label`, its `columns` of values, and what it takes to compute them again:
# the `call`, with anything learnt from the data filled in, and the `inputs` that it reads.
new_variable <- function(expression, scope) {
  label <- label_of(expression)
  values <- evaluate(expression, scope)
  if (inherits(values, "coxph.penalty")) {
    abort("the term `", label, "` is not supported: write (1 | g) or s(x)")
  }
  refuse_typos(expression, scope)
  inputs <- sapply(all.vars(expression), look_up, scope, simplify = FALSE)
  inputs <- Filter(function(input) NROW(input) == NROW(values) && !is.function(input), inputs)
  variable <- list(label = label, call = expression, inputs = as.character(names(inputs)))
  if (is.call(expression)) {
    variable$call <- stats::makepredictcall(values, expression)
    variable$levels <- lapply(Filter(is.factor, inputs), levels)
    variable$ordered <- names(Filter(is.ordered, inputs))
    variable$uses_other_rows <- uses_other_rows(variable$call, inputs, values, scope$env)
  }
  variable$columns <- as_columns(values, label)
  variable
}

# A matrix, such as poly() gives, has its columns named as lm() names them.
as_columns <- function(values, label) {
  if (length(dim(values)) != 2) {
    return(stats::setNames(list(values), label))
  }
  columns <- as.list(as.data.frame(unclass(values)))
  suffixes <- if (ncol(values) > 1) colnames(values) %||% seq_len(ncol(values))
  stats::setNames(columns, paste0(label, suffixes))
}

# Whether rows computed alone differ from the same rows among all, as with I(x - mean(x)).
uses_other_rows <- function(call, inputs, values, env) {
  row_of <- function(x, row) if (length(dim(x)) == 2) x[row, , drop = FALSE] else x[row]
  differs <- function(row) {
    among_all <- row_of(values, row)
    alone <- tryCatch(
      suppressWarnings(eval(call, lapply(inputs, row_of, row), env)),
      error = function(error) among_all
    )
    !isTRUE(all.equal(as.vector(alone), as.vector(among_all), check.attributes = FALSE))
  }
  rows <- unique(round(seq(1, NROW(values), length.out = min(NROW(values), 20))))
  any(vapply(rows, differs, NA))
}

columns_of <- function(variables) {
  columns <- do.call(c, unname(lapply(variables, `[[`, "columns")))
  columns[!duplicated(names(columns))]
}

# A fit from a file knows only the names of its columns.
plain_variables <- function(columns) {
  lapply(columns, function(name) list(label = name, call = as.name(name), inputs = name))
}

is_computed <- function(variable) {
  is.call(variable$call) || !is.null(variable$contrasts)
}

# The variables' columns for new data. An input is never taken from outside the new data.
recompute <- function(variables, scope) {
  compute <- function(variable) {
    if (isTRUE(variable$uses_other_rows)) {
      abort(
        "`", variable$label, "` depends on the other rows of the data, so it cannot be computed ",
        "for new ones. Put it in a column, or use scale() or poly(), and fit again"
      )
    }
    require_columns(variable$inputs, scope)
    for (name in names(variable$levels)) {
      labels <- as.character(scope$data[[name]])
      levels <- union(variable$levels[[name]], labels)
      scope$data[[name]] <- factor(labels, levels, ordered = name %in% variable$ordered)
    }
    values <- evaluate(variable$call, scope)
    if (is.null(variable$contrasts)) {
      list(columns = as_columns(values, variable$label))
    } else {
      list(columns = contrast_columns(values, variable))
    }
  }
  columns_of(lapply(variables, compute))
}

# Turns values for inputs, as in `age = 50`, into values for each column computed from them.
recompute_setting <- function(setting, name, variables, env) {
  setting <- as_pairs(setting, name)
  if (any(lengths(setting) != 1)) abort("`", name, "` takes one value for each column")
  affected <- Filter(function(variable) any(variable$inputs %in% names(setting)), variables)
  for (variable in affected) {
    if (!all(variable$inputs %in% names(setting))) {
      abort(
        "`", name, "` must give all that `", variable$label, "` is computed from: ",
        toString(variable$inputs)
      )
    }
  }
  unused <- setdiff(names(setting), unlist(lapply(affected, `[[`, "inputs")))
  as_pairs(c(recompute(affected, new_scope(setting, env, as.name(name))), setting[unused]), name)
}
