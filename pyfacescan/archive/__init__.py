"""Files and folders searched as fast as they can be: on this machine's cores or on Ray, and resumably."""
