-- Makes the links, callout icons and references of a PDF match those of its web page. page.lua loads this.

local pdf = {}

-- Quarto's icons need a font that Typst does not get when TYPST_FONT_PATHS is set, as it is by conda.
local ICON_DEFINITIONS = [[
#let fa-info(..) = evalsite-icon("<circle cx='8' cy='8' r='7'/><path d='M8 7.5v4M8 4.7v.1'/>")
#let fa-exclamation(..) = evalsite-icon("<circle cx='8' cy='8' r='7'/><path d='M8 4.5v4M8 11.2v.1'/>")
#let fa-exclamation-triangle(..) = evalsite-icon("<path d='M8 1.5l7 13H1zM8 6.3v3.2M8 12v.1'/>")
#let fa-lightbulb(..) = evalsite-icon("<path d='M6 12c0-2.5-3-3-3-6a5 5 0 0 1 10 0c0 3-3 3.5-3 6zM6.5 15h3'/>")
#let fa-fire(..) = evalsite-icon("<path d='M1 14.5h14M3.5 14.5L7 1.5h2l3.5 13M6 6h4M5 10h6'/>")
]]

-- Return the segments of `path` joined by "/", without "." and without a ".." that has a parent to remove.
local function normalize_path(path)
  local segments = pandoc.List()
  for segment in path:gmatch("[^/\\]+") do
    if segment == ".." and #segments > 0 and segments[#segments] ~= ".." then
      segments:remove()
    elseif segment ~= "." then
      segments:insert(segment)
    end
  end
  return table.concat(segments, "/") .. (#segments > 0 and path:match("/$") or "")
end

local function encode_path(path)
  return (path:gsub("[^%w/._~-]", function(character) return ("%%%02X"):format(character:byte()) end))
end

local function decode_path(path)
  return (path:gsub("%%(%x%x)", function(digits) return string.char(tonumber(digits, 16)) end))
end

-- Return the front matter of the page at `path`, or the keys of a YAML file, or nil if there is no such file.
local function read_metadata(path)
  local file = io.open(pandoc.path.join({ quarto.project.directory, path }), "rb")
  if not file then return nil end
  local text = (file:read("a") or ""):gsub("\r", "")
  file:close()
  local yaml = path:match("%.q?md$") and (text:match("^%s*%-%-%-\n(.-)\n%-%-%-") or "") or text
  local is_valid, document = pcall(pandoc.read, ("---\n%s\n---\n"):format(yaml), "markdown-smart")
  return is_valid and document.meta or {}
end

local function get_output_file(meta)
  local html_options = type(meta.format) == "table" and meta.format.html
  return type(html_options) == "table" and html_options["output-file"] or meta["output-file"]
end

-- Return the path of the web page that Quarto renders from `path`, or `path` if it is not the source of a page.
local function get_output_path(path, pages)
  local directory, stem, suffix = path:match("^(.-)([^/]*)%.(q?md)$")
  local meta = (suffix == "qmd" or pages[decode_path(path)]) and read_metadata(decode_path(path))
  if not meta then return path end
  local output_file = get_output_file(meta)
  for _, name in ipairs(meta["metadata-files"] or {}) do
    local included_meta = read_metadata(decode_path(directory) .. pandoc.utils.stringify(name))
    output_file = get_output_file(included_meta or {}) or output_file
  end
  if output_file then stem = encode_path((pandoc.utils.stringify(output_file):gsub("%.html$", ""))) end
  return directory .. stem .. ".html"
end

-- Resolve `link` as the web page does. A PDF is read outside its site, so the result starts at `site_url`, if any.
function pdf.resolve_link(link, parts)
  local path, suffix = link.target:match("^([^?#]*)(.*)$")
  if path == "" or path:match("^%a[%w+.-]*:") or path:match("^//") then return nil end
  local page_directory = encode_path(pandoc.path.directory(parts.page):gsub("\\", "/"))
  path = get_output_path(normalize_path(path:match("^/") and path or page_directory .. "/" .. path), parts.pages)
  link.target = (parts.site_url or parts.root) .. (path == "" and "index.html" or path) .. suffix
  return link
end

-- Append a heading for the references, which citeproc puts at the end unless the author has placed #refs.
local function add_references_heading(document)
  local meta, blocks = document.meta, document.blocks
  local is_typst_bibliography = PANDOC_WRITER_OPTIONS.extensions:includes("citations") -- which has its own heading
  if is_typst_bibliography or meta["suppress-bibliography"] or not (meta.bibliography or meta.references) then return end
  local level, is_placed = 2, #blocks > 0 and blocks[#blocks].t == "Header"
  blocks:walk({
    Div = function(div) is_placed = is_placed or div.identifier == "refs" end,
    Header = function(header) level = math.min(level, header.level) end,
  })
  if is_placed or #pandoc.utils.references(document) == 0 then return end
  local title = meta["reference-section-title"] or _G.param("language", {})["section-title-references"] or "References"
  meta["reference-section-title"] = nil
  blocks:insert(pandoc.Header(level, title, { class = "unnumbered" }))
end

-- The signature identifies a PDF that an interrupted render left. Quarto's template resets the keywords of head.typ.
local function add_signature_keyword(meta, head)
  local keywords = pandoc.utils.type(meta.keywords) == "List" and meta.keywords or pandoc.List({ meta.keywords })
  keywords:insert(pandoc.Inlines({ pandoc.RawInline("typst", head:match('keywords: "(.-)"')) }))
  meta.keywords = keywords
end

-- Add evalsite's Typst definitions, signature and references heading to `document`.
function pdf.complete_document(document, parts)
  local root_definition = ('#let evalsite-root = "%s"\n'):format(parts.site_url and "" or parts.root)
  quarto.doc.include_text("in-header", root_definition .. parts.head)
  quarto.doc.include_text("before-body", ICON_DEFINITIONS) -- after Quarto's import of the same names
  add_signature_keyword(document.meta, parts.head)
  add_references_heading(document)
end

return pdf
