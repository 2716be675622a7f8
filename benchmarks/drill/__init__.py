"""The fault drill: a whole deployment under load, while each of its parts fails in turn."""
