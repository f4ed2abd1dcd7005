-- Quarto runs this before and after a render. It only finds the evalsite command, which does the work.

if os.getenv("EVALSITE_RENDERING") then return end -- `evalsite render` is the caller, and does both steps itself

local command = "evalsite"
for _, path in ipairs({ ".venv/Scripts/evalsite.exe", ".venv/bin/evalsite", os.getenv("EVALSITE") }) do
  if io.open(path) then command = path end
end

local step = os.getenv("QUARTO_PROJECT_OUTPUT_FILES") and "post-render" or "pre-render"
local done, result = pcall(pandoc.pipe, command, { step }, "")
if done then
  io.stdout:write(result)
elseif type(result) == "table" and result.error_code then
  os.exit(result.error_code)
else
  io.stderr:write("Install evalsite, or activate the environment that has it.\n")
  os.exit(127)
end
