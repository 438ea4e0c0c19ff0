"""Copies of a context share its values, and none sees what another sets."""
import contextvars

variables = [contextvars.ContextVar(str(n)) for n in range(3000)]
def fill(chosen):
    tokens, copies = [], []
    for n, variable in enumerate(chosen):
        tokens.append(variable.set(n)); copies.append(contextvars.copy_context())
    print([len(copies[n]) for n in (0, 31, 32, 33, -1)], chosen[40] in copies[39], copies[40][chosen[40]])
    print(sorted(copies[-1].values()) == [each.get() for each in chosen], copies[-1] == copies[-1].copy(), copies[0] == copies[1])
    for variable, token in zip(chosen[1:], tokens[1:]): variable.reset(token)
    print(len(contextvars.copy_context()), contextvars.copy_context() == copies[0], len(list(copies[-1])))
    try: copies[0][chosen[1]]
    except KeyError as error: print(error.args[0] is chosen[1])
for chosen in variables, variables[::32]: contextvars.Context().run(fill, chosen)
