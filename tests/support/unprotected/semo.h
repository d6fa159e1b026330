/* A stand-in for <semo.h>, with which a module's source is ordinary firmware. It is for chips that
 * have no protected modules. */
#pragma once

#include_next <semo.h>

#undef SM_MARK_
#define SM_MARK_(role, module)
#define SM_DRIVER(module, peripheral) extern char no_driver
#define sm_read(name) (name)

#undef SM_MODULE
#undef sm_protect
#define SM_MODULE(module) (&(const struct sm_module){.layout.data_start = RAM_START})
#define sm_protect(module, provider) 1
