# Bundles the Rust crates that the package depends on, and lists their authors and licences.

run <- function(command, ...) {
  if (system2(command, c(...), stdout = FALSE) != 0) stop(command, " failed")
}

Sys.setenv(PATH = paste(Sys.getenv("PATH"), path.expand("~/.cargo/bin"), sep = .Platform$path.sep))
authors <- file.path(getwd(), "inst", "AUTHORS")
dir.create(dirname(authors), showWarnings = FALSE)
setwd("src/rust")
run("cargo", "vendor", "--quiet", "--locked", "--respect-source-config", "vendor")
crates <- list.dirs("vendor", recursive = FALSE)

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
writeLines(c(heading, vapply(crates, describe, "")), authors, useBytes = TRUE)

# Tests make up much of the size. Without them, only a crate's own checksum can be kept.
for (crate in crates) {
  unlink(file.path(crate, c("tests", "benches")), recursive = TRUE)
  checksums <- file.path(crate, ".cargo-checksum.json")
  text <- readLines(checksums, warn = FALSE)
  writeLines(sub("\"files\":\\{.*\\},\"package\"", "\"files\":{},\"package\"", text), checksums)
}
run("tar", "-cJf", "vendor.tar.xz", "vendor")
unlink("vendor", recursive = TRUE)
