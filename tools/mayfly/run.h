/* `mayfly run`, which puts Mayfly in the place of Boehm's collector under an existing program. */
#ifndef MAYFLY_TOOL_RUN_H
#define MAYFLY_TOOL_RUN_H

/* If the command is `run`, the process becomes the program. Otherwise this returns. */
void run_program_if_asked(char **argv);

#endif
