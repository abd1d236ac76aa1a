# Bundles the Rust crates that the package depends on, and lists their authors and licences.

run <- function(command, ...) {
  output <- system2(command, c(...), stdout = TRUE)
  if (!is.null(attr(output, "status"))) stop(command, " failed")
  invisible(output)
}

Sys.setenv(PATH = paste(Sys.getenv("PATH"), path.expand("~/.cargo/bin"), sep = .Platform$path.sep))
authors <- file.path(getwd(), "inst", "AUTHORS")
dir.create(dirname(authors), showWarnings = FALSE)
setwd("src/rust")
run("cargo", "vendor", "--quiet --locked --respect-source-config --versioned-dirs")
crates <- list.dirs("vendor", recursive = FALSE)
# The lock file also names crates that only features which are off would need.
tree <- run(
  "cargo", "tree", "--quiet --locked --target all --edges normal,build --prefix none",
  "--format", shQuote("{p} {f}")
)
is_used <- basename(crates) %in% sub("^(\\S+) v(\\S+).*", "\\1-\\2", tree)

describe <- function(crate) {
  manifest <- readChar(file.path(crate, "Cargo.toml"), 1e6, useBytes = TRUE)
  field <- function(name) {
    pattern <- paste0("\n", name, " = (\\[[^]]*\\]|\"[^\n]*\")")
    value <- regmatches(manifest, regexpr(pattern, manifest, useBytes = TRUE))
    toString(gsub("\"", "", unlist(regmatches(value, gregexpr("\"[^\"]*\"", value)))))
  }
  by <- field("authors")
  if (!nzchar(by)) by <- paste("The", field("name"), "developers")
  paste0(field("name"), " ", field("version"), " (", field("license"), "): ", by)
}
heading <- "The Rust crates in src/rust/vendor.tar.xz, with their licences and authors:\n"
writeLines(c(heading, vapply(crates[is_used], describe, "")), authors, useBytes = TRUE)

# What is never compiled makes up most of the size. Without it, only a crate's own checksum holds.
# Examples stay, since some crates include them in their documentation; their data need not.
# Each part of the bindings to Windows and Linux is a feature, and few are on.
features <- unlist(strsplit(grep("^(windows|linux-raw)-sys ", tree, value = TRUE), "[ ,]"))
windows <- list.dirs(Sys.glob("vendor/windows-sys-*/src/Windows/*"))
linux <- Sys.glob("vendor/linux-raw-sys-*/src/*/*.rs")
parts <- c(chartr("/", "_", sub(".*/src/Windows/", "", windows)), sub(".rs$", "", basename(linux)))
unlink(c(windows, linux)[!parts %in% features], recursive = TRUE)
unread <- c("tests", "benches", "examples/data", ".github", "Cargo.lock", "Cargo.toml.orig")
for (crate in crates) {
  spare <- c(unread, "CHANGELOG.md", "RELEASES.md", if (!crate %in% crates[is_used]) dir(crate))
  unlink(file.path(crate, setdiff(spare, "Cargo.toml")), recursive = TRUE)
  checksums <- file.path(crate, ".cargo-checksum.json")
  text <- readLines(checksums, warn = FALSE)
  writeLines(sub("\"files\":\\{.*\\},\"package\"", "\"files\":{},\"package\"", text), checksums)
}
Sys.setenv(XZ_OPT = "-9")
run("tar", "-cJf", "vendor.tar.xz", "vendor")
unlink("vendor", recursive = TRUE)
