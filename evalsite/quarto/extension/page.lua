-- Adds evalsite's styles to each page, the plan's title to the report, and a notice to each interpretation div.

local parts = dofile(pandoc.path.join({ quarto.project.directory, ".evalsite", "parts.lua" }))
local pdf = dofile(pandoc.path.join({ quarto.project.directory, ".evalsite", "pdf.lua" }))
local format = parts.format
local notice = "The author's reading, not a result. Only its linked numbers are computed."

local function add_interpretation_notice(div)
  if not div.classes:includes("interpretation") then return nil end
  if format == "typst" then
    div.content:insert(1, pandoc.RawBlock(format, ('#evalsite-interpretation("%s")['):format(notice)))
    div.content:insert(pandoc.RawBlock(format, "]"))
    return div.content
  end
  div.content:insert(1, pandoc.RawBlock(format, ('<p class="byline">%s</p>'):format(notice)))
  div.classes:insert("evalsite-prose")
  return div
end

local function resolve_link(link)
  return format == "typst" and pdf.resolve_link(link, parts) or nil
end

local function set_report_title(meta)
  if not meta.title then
    meta.title = pandoc.Inlines({ pandoc.RawInline(format, parts.title) })
    meta.pagetitle = pandoc.Inlines({ pandoc.Str(parts.plain_title) })
  end
  local lines = pandoc.List({ meta.subtitle })
  if parts.question then
    local template = format == "html" and '<span class="evalsite-hint question">%s</span>' or "#evalsite-question[%s]"
    lines:insert(pandoc.RawInline(format, template:format(parts.question)))
  end
  if format == "html" then
    -- Whether there is a PDF is known only afterwards, when its link is put into the empty span.
    lines:insert(pandoc.RawInline(format, '<span class="evalsite-hint">Select any number to see the items behind it.<span class="evalsite-pdf"></span></span>'))
  end
  local subtitle = pandoc.Inlines({})
  for index, line in ipairs(lines) do
    if index > 1 then subtitle:insert(pandoc.LineBreak()) end
    subtitle:extend(pandoc.Inlines(line))
  end
  if #subtitle > 0 then meta.subtitle = subtitle end
end

local function complete_document(document)
  if format == "typst" then
    pdf.complete_document(document, parts)
  else
    quarto.doc.include_text("in-header", parts.head)
    if not quarto.doc.has_bootstrap() then
      document.blocks:insert(1, pandoc.RawBlock(format, '<main class="evalsite-plain">'))
      document.blocks:insert(pandoc.RawBlock(format, "</main>"))
    elseif not (document.meta.theme or _G.param("brand")) then
      document.blocks:insert(pandoc.RawBlock(format, '<div class="evalsite-unthemed"></div>'))
    end
  end
  if parts.page == "report.qmd" then set_report_title(document.meta) end
  return document
end

local function show_input_error(document)
  local message = pandoc.CodeBlock("")
  if format == "html" then
    local text = parts.error:gsub("[&<{]", function(character) return ("&#%d;"):format(character:byte()) end)
    message = pandoc.RawBlock(format, '<pre style="white-space: pre-wrap">' .. text .. "</pre>")
    quarto.doc.include_text("in-header", '<meta name="evalsite-build" content="">')
  end
  document.blocks = pandoc.Blocks({ pandoc.Header(2, "The inputs cannot be used"), message })
  return document
end

if parts.error then return { { Pandoc = show_input_error } } end
return { parts.head and { Div = add_interpretation_notice, Link = resolve_link, Pandoc = complete_document } or {} }
