#pragma once

// Libraries that are slow to load are linked by plug-ins alone, which are opened when first needed.
// A plug-in is built with the program, has one symbol, and calls nothing in the program.
namespace moblur {

// Returns `symbol` from the plug-in moblur-`name`. Throws an Error that names `library` on failure.
const void* load_plugin(const char* name, const char* symbol, const char* library);

}  // namespace moblur
