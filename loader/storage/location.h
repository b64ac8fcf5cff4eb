#pragma once

#include <string>
#include <string_view>
#include <vector>

// A location is a local path, or a URL of s3, http or https.
namespace feedrate {

bool is_url(std::string_view location);

/// A URL without its user, password and query, any of which may be a secret. A path is unchanged.
std::string without_secrets(std::string_view location);

/// Gives `url` the user, password and query of the first example on the same server, unless it has
/// some of its own.
std::string signed_like(const std::string& url, const std::vector<std::string>& examples);

/// `name` within the folder `root`, unless it is absolute or a URL itself.
std::string resolve(std::string_view root, std::string_view name);

/// Neither has secrets.
std::string folder_of(std::string_view location);
std::string file_name_of(std::string_view location);

/// One spelling for a location: absolute, with links to folders followed and no slash at its end.
/// A file keeps its own name, which says what it is. Throws std::invalid_argument for a URL of
/// another kind.
std::string canonical_location(const std::string& location);

/// As a shell expands {000..099} and {a,b}. Throws std::invalid_argument past a million names
/// or 512 MiB.
std::vector<std::string> expand_braces(const std::string& pattern);

}  // namespace feedrate
