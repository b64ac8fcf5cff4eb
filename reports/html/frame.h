#pragma once

#include <string>

#include "reports/html/markup.h"
#include "reports/layout.h"

// What every page is made of.
namespace feedrate {

/// A whole file that loads nothing else. `subject` stands at the top right.
std::string page_of(const std::string& title, const Html& subject, const Html& body);

/// For the top right of the server's pages.
Html site_links();

/// Nothing if `figures` is empty.
Html section(const char* title, const Html& figures);

Html notes_list(const std::vector<std::string>& notes);

/// The first row is the heading.
Html plain_table(const std::vector<std::vector<Html>>& rows);
Html plain_table(const Rows& rows);

/// A card of names and values.
Html facts_card(const std::vector<std::pair<const char*, Html>>& facts);

}  // namespace feedrate
