# Options by name. The library parses and checks them, as it does for the command.

hazbayes_options <- function(of = c("fit", "predict", "check", "summary")) {
  options <- records_as_frame(.Call(C_catalogue)[[match.arg(of)]], c("name", "repeats", "help"))
  options$name <- chartr("-", "_", options$name)
  options
}

# The options whose value is a column, which R takes without quotes.
column_options <- function() {
  options <- records_as_frame(.Call(C_catalogue)$fit, c("name", "value"))
  chartr("-", "_", options$name[options$value == "COLUMN"])
}

# A `coef_prior` with names is for those coefficients only, which is what `prior` says.
with_named_priors <- function(options) {
  for (name in intersect(c("coef_prior", "coef.prior", "coef-prior"), names(options))) {
    priors <- as.list(options[[name]])
    is_named <- nzchar(names(priors) %||% character(length(priors)))
    if (any(is_named)) options[["prior"]] <- c(as.list(options[["prior"]]), priors[is_named])
    options[[name]] <- unlist(priors[!is_named])
  }
  options
}

# R's arguments as the library's settings: vectors of numbers or text, and lists of pairs.
as_settings <- function(options, of) {
  if (!all_named(options)) {
    abort("every option needs a name; hazbayes_options(\"", of, "\") lists them")
  }
  known <- records_as_frame(.Call(C_catalogue)[[of]], c("name", "value", "repeats"))
  setting <- function(value, name) {
    option <- known[known$name == chartr("._", "--", name), ]
    if (any(grepl("=", option$value, fixed = TRUE))) {
      as_pairs(value, name)
    } else if (any(option$repeats)) {
      lapply(unname(value), as_setting, name)
    } else {
      as_setting(value, name)
    }
  }
  options <- Filter(Negate(is.null), options)
  Map(setting, options, names(options))
}

as_pairs <- function(values, name) {
  if (!all_named(values)) abort("`", name, "` must be a list in which every value has a name")
  lapply(values, as_setting, name)
}

as_setting <- function(value, name) {
  if (!is.atomic(value) || anyNA(value)) {
    abort("`", name, "` must be numbers or text, with none missing")
  }
  if (is.numeric(value)) as.double(value) else as_utf8(as.character(value))
}

all_named <- function(values) {
  sum(nzchar(names(values))) == length(values)
}

as_path <- function(file) {
  if (!is.character(file) || length(file) != 1 || is.na(file)) abort("`file` must be one path")
  as_utf8(path.expand(file))
}
