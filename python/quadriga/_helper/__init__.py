"""What the C++ trainer asks of Python: data sets, Parquet and chat templates.

A request and its reply are JSON objects. "request" names one of these:

    open      Turns a source into JSON Lines, in a file or as a stream
    read      The next lines of such a stream
    closing   What a chat template writes after the assistant's words
    render    A conversation's text, and where the assistant's turns are in it

A reply with "cause" and "remedy" refuses the user's input. One with "failure" is any other error.
Nothing here imports torch or transformers, and an extra is imported only when a request needs it.
"""
