-- The shortcodes that insert evalsite's sections, tables, figures and claims.

local parts = dofile(pandoc.path.join({ quarto.project.directory, ".evalsite", "parts.lua" }))
local format, use_count_by_id = parts.format, {}

local function get_fragment(kind, args)
  if not parts.head then parts.fail("the shortcodes work in the html and typst formats of a project that was built.") end
  local name = pandoc.utils.stringify(args[1] or "")
  if not parts[kind][name] then
    parts.fail(('there is no %s "%s". %s'):format(kind, name, parts.suggestions[kind .. " " .. name] or ""))
  end
  return parts[kind][name]
end

-- Links are relative to the site's root. A quote in users' text is escaped, so only links can match.
local function prefix_links(markup)
  if format == "html" then return (markup:gsub('<a href="', '<a href="' .. parts.root)) end
  return markup
end

local function assign_id(block)
  local use_count = (use_count_by_id[block.id] or 0) + 1
  use_count_by_id[block.id] = use_count
  return use_count == 1 and block.id or ("%s-%d"):format(block.id, use_count)
end

-- Raw HTML, since Quarto would number a div that has the ID of a table or figure.
local function create_fold(block)
  local template = '<details class="fold" id="%s"><summary>%s</summary>\n%s</details>'
  return pandoc.RawBlock(format, prefix_links(template:format(assign_id(block), block.caption, block.markup)))
end

local function create_float(block, content)
  return quarto.FloatRefTarget({
    identifier = assign_id(block),
    type = block.kind,
    content = pandoc.Blocks({ content }),
    caption_long = pandoc.Plain({ pandoc.RawInline(format, prefix_links(block.caption)) }),
    attributes = { ["cap-location"] = "top" },
  })
end

-- A block that is placed by name is never folded.
local function create_blocks(indices, is_in_section)
  local blocks = pandoc.Blocks({})
  for _, index in ipairs(indices) do
    local block = parts.blocks[index + 1]
    local content = pandoc.RawBlock(format, prefix_links(block.markup))
    if is_in_section and block.is_collapsed then
      content = create_fold(block)
    elseif block.id then
      content = create_float(block, content)
    end
    if format == "html" then
      blocks:insert(pandoc.Div({ content }, { class = "evalsite" }))
    elseif block.id then
      local opening = ("#evalsite-exhibit(long: %s)["):format(block.long)
      blocks:extend({ pandoc.RawBlock(format, opening), content, pandoc.RawBlock(format, "]") })
    else
      blocks:insert(content)
    end
  end
  return blocks
end

-- `context` is "text" in code and in attributes, which cannot hold a link.
local function create_claim(args, _, _, _, context)
  local claim = get_fragment("claim", args)
  if context == "text" then return claim.text end
  if format == "typst" then return pandoc.RawInline(format, claim.markup) end
  -- Pandoc reduces a Link to its text in the table of contents and in <title>, which it cannot do with raw HTML.
  local attributes = pandoc.Attr("", {}, { { "data-count", claim.count }, { "data-claim", claim.id } })
  return pandoc.Link({ pandoc.Str(claim.text) }, parts.root .. claim.link, "", attributes)
end

local function create_section(args)
  local section = get_fragment("section", args)
  local blocks = create_blocks(section.blocks, true)
  if #blocks > 0 then
    blocks:insert(1, pandoc.Header(2, section.title, { id = "sec-" .. section.name }))
    -- The anchor of #summary and the like. In a PDF it must not separate the heading from the next block.
    blocks:insert(format == "html" and 2 or 1, pandoc.Div({}, { id = section.name }))
  end
  return blocks
end

local shortcodes = {
  claim = create_claim,
  table = function(args) return create_blocks(get_fragment("table", args)) end,
  figure = function(args) return create_blocks(get_fragment("figure", args)) end,
  section = create_section,
}

return parts.error and {} or shortcodes
