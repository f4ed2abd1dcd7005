-- What evalsite has counted and set for this format. Users' data is finished markup, and is never read as Markdown.

local parts = {}
local format = quarto.doc.is_format("typst") and "typst" or quarto.doc.is_format("html") and "html"
local page = pandoc.path.make_relative(quarto.doc.input_file, quarto.project.directory)

local file = format and io.open(pandoc.path.join({ quarto.project.directory, ".evalsite", format .. ".json" }), "rb")
if file then
  parts = pandoc.json.decode(file:read("a"), false)
  file:close()
end

parts.format, parts.page = format, page
parts.root = ("../"):rep(#pandoc.path.split(page) - 1) -- from this page to the site's top folder

function parts.fail(message)
  -- Quarto's error() only logs, and the render would succeed.
  io.stderr:write(("\nevalsite: %s: %s\n"):format(page, message))
  os.exit(1)
end

return parts
