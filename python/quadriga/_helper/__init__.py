"""What the C++ trainer asks of Python: data sets, Parquet and chat templates.

A request and its reply are JSON objects. "request" names one of these:

    open      Starts to turn a source into a stream of JSON Lines
    read      The stream's next lines
    store     Adds them to a file instead, and after the last says where that is
    closing   What a chat template writes after the assistant's words
    render    A conversation's text, and where the assistant's turns are in it

A reply with "cause" and "remedy" refuses the user's input. One with "failure" is any other error.
Nothing here imports torch or transformers, and an extra is imported only when a request needs it.
"""
