# R's vectors as the columns of the library's tables.

# `rows` number the rows in messages, and `source` names the data.
new_table <- function(columns, rows, source) {
  names(columns) <- as_utf8(as.character(names(columns)))
  columns <- Map(as_column, columns, names(columns))
  list(columns = columns, rows = as.integer(rows), source = as_utf8(source))
}

table_rows <- function(table, which) {
  table$columns <- lapply(table$columns, `[`, which)
  table$rows <- table$rows[which]
  table
}

as_column <- function(values, name) {
  if (inherits(values, c("Date", "POSIXt"))) {
    as.Date(values)
  } else if (is.factor(values)) {
    structure(as.integer(values), levels = as_utf8(levels(values)), class = "factor")
  } else if (is.character(values)) {
    as_text_column(as_utf8(as.character(values)))
  } else if (is.logical(values)) {
    as.logical(values)
  } else if (typeof(values) %in% c("double", "integer")) {
    as.double(values)
  } else {
    abort("`", name, "` is of type ", typeof(values), "; use numbers, text, logicals or a factor")
  }
}

# Text is read as a file's cells are, except that in R "1" and "2" are labels, never numbers.
as_text_column <- function(text) {
  labels <- unique(text[!is.na(text)])
  numbers <- suppressWarnings(as.numeric(labels))
  if (anyNA(numbers)) text else factor(text, levels = sort(labels, method = "radix"))
}

# Bytes that are not text are spelt out as `<e9>`, so that labels that differ in them stay apart.
as_utf8 <- function(text) {
  declared <- !validUTF8(text) | Encoding(text) == "latin1"
  text[declared] <- iconv(enc2utf8(text[declared]), "UTF-8", "UTF-8", sub = "byte")
  text
}

# Where a formula's names are looked up: in `data`, and then in `env`.
new_scope <- function(data, env, expression) {
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    abort("the data must be a data frame, not ", class(data)[1])
  }
  list(data = data, env = env, source = if (is.name(expression)) label_of(expression) else "data")
}

label_of <- function(expression) {
  as_utf8(if (is.name(expression)) as.character(expression) else deparse1(expression))
}

quoted <- function(label) {
  .Call(C_quote_name, label)
}

require_columns <- function(wanted, scope) {
  known <- as_utf8(as.character(names(scope$data)))
  for (name in as_utf8(wanted)) checked(.Call(C_require_column, scope$source, known, name))
}

look_up <- function(name, scope) {
  if (name %in% names(scope$data)) scope$data[[name]] else get0(name, scope$env)
}

evaluate <- function(expression, scope) {
  explain <- function(problem) {
    # A missing column called `time` would otherwise be taken for the function of that name.
    is_absent <- function(name) is.null(look_up(name, scope)) || is.function(look_up(name, scope))
    if (!"$" %in% all.names(expression)) {
      require_columns(Filter(is_absent, all.vars(expression)), scope)
    }
    abort("cannot compute `", label_of(expression), "`: ", problem)
  }
  value <- tryCatch(
    eval(expression, scope$data, scope$env),
    error = function(error) explain(conditionMessage(error))
  )
  if (is.null(value) || is.function(value)) explain("it has no values")
  value
}

# The name of the function that an expression calls, without its package.
function_name <- function(expression) {
  if (is.call(expression)) sub("^[[:alnum:].]+::", "", deparse1(expression[[1]])) else ""
}
