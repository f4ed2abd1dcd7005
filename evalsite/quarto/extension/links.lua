-- Adjusts the links of an HTML page before Quarto's website processes them.

if not quarto.doc.is_format("html") then return {} end

-- Quarto percent-decodes each local URL and normalizes it as a path, which changes the values in an explorer link.
-- The fragment therefore passes through Quarto in hexadecimal, and postprocess.py decodes it.
local function encode_fragment(fragment)
  if not fragment:find("[%%/\\]") then return fragment end
  return "evalsite-hex=" .. fragment:gsub(".", function(character) return ("%02x"):format(character:byte()) end)
end

local function encode_raw_links(raw)
  if raw.format ~= "html" then return nil end
  raw.text = raw.text:gsub('(<a [^<>]-evidence/index%.html#)([^"<>]*)"', function(prefix, fragment)
    if not prefix:find('href="[^"]*$') then return nil end
    return prefix .. encode_fragment(fragment) .. '"'
  end)
  return raw
end

-- HTML cannot nest links, so a claim inside another link is plain text.
local function unlink_claims(element)
  return element:walk({ Link = function(link) return link.attributes["data-claim"] and link.content end })
end

-- The link can be raw HTML too, as that of a tab is.
local function unlink_claims_in_raw_links(inlines)
  local is_in_link = false
  for index, inline in ipairs(inlines) do
    if inline.t == "RawInline" then
      is_in_link = (is_in_link or inline.text:find("<a%s")) and not inline.text:find("</a>")
    elseif is_in_link then
      inlines[index] = unlink_claims(pandoc.Span({ inline })).content[1]
    end
  end
  return inlines
end

local function encode_link(link)
  local page, fragment = link.target:match("^([^#]*evidence/index%.html#)(.*)$")
  if page and fragment:find("[%%/\\]") then
    link.target = page .. encode_fragment((fragment:gsub("&", "&amp;"):gsub('"', "&quot;")))
  end
  return unlink_claims(link)
end

-- Quarto renders the text of navigation links and of <meta> tags in such an envelope.
local function unlink_envelope(element)
  if not element.classes:includes("quarto-markdown-envelope-contents") then return nil end
  return unlink_claims(element)
end

return {
  {
    RawBlock = encode_raw_links,
    RawInline = encode_raw_links,
    Link = encode_link,
    Inlines = unlink_claims_in_raw_links,
    Span = unlink_envelope,
    Div = unlink_envelope,
  },
}
