"""Prints the status that Swift's real tempurl middleware gives each URL. Usage: KEY URL...

The store behind it is a stand-in: it has the account's key, and an object for whoever the middleware lets through.
"""
import sys
from urllib.parse import urlsplit

from swift.common.middleware import tempurl
from swift.common.swob import Request, Response


def store(env, start_response):
    is_object = env["PATH_INFO"].count("/") > 3
    status = 200 if not is_object or env.get("swift.authorize_override") else 401
    return Response(status=status, headers={"X-Account-Meta-Temp-Url-Key": sys.argv[1]})(env, start_response)


for url in map(urlsplit, sys.argv[2:]):
    print(Request.blank(f"{url.path}?{url.query}").get_response(tempurl.filter_factory({})(store)).status_int)
