# Copies LLVM IR from IN to OUT without the module's own flags, which could clash with a program's,
# and without a choice of processor, so that the code takes on the program's.
file(READ "${IN}" text)
string(REGEX REPLACE "\n!llvm\\.(module\\.flags|ident) = [^\n]*" "" text "${text}")
string(REGEX REPLACE " \"(target-cpu|target-features|tune-cpu)\"=\"[^\"]*\"" "" text "${text}")
file(WRITE "${OUT}" "${text}")
