#include "reports/html/frame.h"

namespace feedrate {
namespace {

constexpr const char* kStyle =
#include "page.css.inc"
    ;
constexpr const char* kScript =
#include "page.js.inc"
    ;

}  // namespace

std::string page_of(const std::string& title, const Html& subject, const Html& body) {
  return html(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,"><title>feedrate {}</title><style>{}</style></head>
<body><main><p class="masthead"><b>feedrate</b><span>{}</span></p>{}</main><script>{}</script></body></html>
)",
              title, Html{kStyle}, subject, body, Html{kScript})
      .text;
}

Html site_links() { return html(R"(<a href="/">Overview</a> · <a href="/history">History</a>)"); }

Html section(const char* title, const Html& figures) {
  return figures.text.empty()
             ? Html{}
             : html(R"(<section><h2>{}</h2><div class="grid">{}</div></section>)", title, figures);
}

Html notes_list(const std::vector<std::string>& notes) {
  Html items;
  for (const std::string& note : notes) {
    items += html("<li>{}</li>", note);
  }
  return notes.empty() ? Html{} : html(R"(<ul class="notes">{}</ul>)", items);
}

Html plain_table(const std::vector<std::vector<Html>>& rows) {
  Html head;
  Html body;
  for (const Html& title : rows.front()) {
    head += html("<th>{}</th>", title);
  }
  for (std::size_t row = 1; row < rows.size(); ++row) {
    body.text += "<tr>";
    for (const Html& cell : rows[row]) {
      body += html("<td>{}</td>", cell);
    }
    body.text += "</tr>";
  }
  return html(
      R"(<div class="scroll"><table class="plain"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      head, body);
}

Html plain_table(const Rows& rows) {
  std::vector<std::vector<Html>> cells;
  for (const auto& row : rows) {
    auto& marked = cells.emplace_back();
    for (const std::string& cell : row) {
      marked.push_back(html("{}", cell));
    }
  }
  return plain_table(cells);
}

Html facts_card(const std::vector<std::pair<const char*, Html>>& facts) {
  Html rows;
  for (const auto& [name, value] : facts) {
    rows += html("<dt>{}</dt><dd>{}</dd>", name, value);
  }
  return html(R"(<dl class="card facts wide">{}</dl>)", rows);
}

}  // namespace feedrate
