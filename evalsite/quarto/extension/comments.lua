-- Removes the author's comments, which HTML output would publish.

local comment_pattern = "<!%-%-.-%-%->"

local function remove_comments(raw)
  if raw.format ~= "html" then return nil end
  raw.text = raw.text:gsub(comment_pattern, "")
  return raw.text:match("%S") and raw or {}
end

-- With code-tools, a page embeds its own source.
local function remove_source_comments(div)
  if not div.classes:includes("quarto-embedded-source-code") then return nil end
  return div:walk({
    CodeBlock = function(code) return pandoc.CodeBlock((code.text:gsub(comment_pattern, "")), code.attr) end,
  })
end

return { { Div = remove_source_comments, RawBlock = remove_comments, RawInline = remove_comments } }
