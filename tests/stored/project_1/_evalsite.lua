-- Quarto runs this before and after a render. It only finds the evalsite command, which does the work.

if os.getenv("EVALSITE_RENDERING") then return end -- `evalsite render` is the caller, and does both steps itself

local command = "evalsite"
for _, path in ipairs({ ".venv/bin/evalsite", os.getenv("EVALSITE") }) do
  if io.open(path) then command = "'" .. path:gsub("'", "'\\''") .. "'" end
end

local done, _, status = os.execute(command .. " quarto-hook")
if status == 127 then io.stderr:write("Install evalsite, or activate the environment that has it.\n") end
if not done then os.exit(status) end
