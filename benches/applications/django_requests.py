"""A Django forum answers requests through WSGI, with middleware, the ORM on SQLite, templates, forms and a cache.

The live heap is the framework itself, and does not grow. Nearly all that a request allocates dies
with it, some in cycles, so a collector gains most by leaving the old objects alone.
"""

import io
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import support.packages  # noqa: F401
from django import forms
from django.conf import settings
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.db import connection, models, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST
from support import Checksum, by_size, check, request, vocabulary

REQUESTS = by_size(quick=2_000, full=10_000)
TOPICS = 40
POSTS_PER_TOPIC = 5
AUTHORS = 20
WORDS = vocabulary(400)
CSRF_SECRET = "a" * 32

TEMPLATES = {
    "base.html": """<!doctype html><title>{% block title %}Forum{% endblock %}</title>
        <nav><a href="{% url 'index' %}">Topics</a></nav><main>{% block main %}{% endblock %}</main>""",
    "index.html": """{% extends "base.html" %}{% block main %}<ul>{% for topic in topics %}
        <li><a href="{% url 'topic' topic.pk %}">{{ topic.title|title }}</a>
        {{ topic.replies }} repl{{ topic.replies|pluralize:"y,ies" }}</li>{% endfor %}</ul>{% endblock %}""",
    "topic.html": """{% extends "base.html" %}{% block title %}{{ topic.title }}{% endblock %}
        {% block main %}{% for post in posts %}<article class="{% cycle 'odd' 'even' %}">
        <b>{{ post.author.name|capfirst }}</b> {{ post.text|truncatewords:12 }}</article>{% endfor %}{% endblock %}""",
    "reply.html": """{% extends "base.html" %}{% block main %}<form method="post">{{ form }}</form>{% endblock %}""",
    "404.html": """{% extends "base.html" %}{% block main %}There is no {{ request_path }}.{% endblock %}""",
}

settings.configure(
    ALLOWED_HOSTS=["localhost"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    CACHES={"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "TIMEOUT": None}},
    INSTALLED_APPS=[__name__],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="not a secret",
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "loaders": [
                    ("django.template.loaders.cached.Loader", [("django.template.loaders.locmem.Loader", TEMPLATES)])
                ]
            },
        }
    ],
    USE_I18N=False,
)
application = get_wsgi_application()


class Author(models.Model):
    name = models.CharField(max_length=20)


class Topic(models.Model):
    title = models.CharField(max_length=80)
    replies = models.IntegerField(default=0)


class Post(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="posts")
    author = models.ForeignKey(Author, models.CASCADE)
    text = models.TextField()


class ReplyForm(forms.Form):
    author = forms.IntegerField(min_value=1, max_value=AUTHORS)
    text = forms.CharField(min_length=10, widget=forms.Textarea)


@require_GET
def index(http: HttpRequest) -> HttpResponse:
    def page() -> bytes:
        return render(http, "index.html", {"topics": Topic.objects.order_by("-replies", "pk")[:8]}).content

    return HttpResponse(cache.get_or_set("index", page))


@require_GET
def show_topic(http: HttpRequest, number: int) -> HttpResponse:
    def page() -> bytes:
        topic = get_object_or_404(Topic, pk=number)
        posts = topic.posts.select_related("author").order_by("pk")
        return render(http, "topic.html", {"topic": topic, "posts": posts}).content

    return HttpResponse(cache.get_or_set(f"topic-{number}", page))


@require_GET
def poll_topic(http: HttpRequest, number: int) -> HttpResponse:
    return JsonResponse(Topic.objects.values("title", "replies").get(pk=number))


@require_POST
def reply(http: HttpRequest, number: int) -> HttpResponse:
    """Add a post and drop the topic's oldest, so that the tables keep their size."""
    form = ReplyForm(http.POST)
    if not form.is_valid():
        return render(http, "reply.html", {"form": form}, status=422)
    with transaction.atomic():
        Post.objects.create(topic_id=number, author_id=form.cleaned_data["author"], text=form.cleaned_data["text"])
        Post.objects.filter(topic=number).earliest("pk").delete()
        Topic.objects.filter(pk=number).update(replies=models.F("replies") + 1)
    cache.delete_many(["index", f"topic-{number}"])
    return redirect("topic", number)


urlpatterns = [
    path("", index, name="index"),
    path("topics/<int:number>/", show_topic, name="topic"),
    path("topics/<int:number>/reply/", reply),
    path("api/topics/<int:number>/", poll_topic),
]


def phrase(rng: random.Random, length: int) -> str:
    return " ".join(rng.choices(WORDS, k=length))


def fill_database(rng: random.Random) -> None:
    with connection.schema_editor() as editor:
        for model in Author, Topic, Post:
            editor.create_model(model)
    authors = Author.objects.bulk_create(Author(name=name) for name in WORDS[:AUTHORS])
    topics = Topic.objects.bulk_create(Topic(title=phrase(rng, 3)) for _ in range(TOPICS))
    Post.objects.bulk_create(
        Post(topic=topic, author=rng.choice(authors), text=phrase(rng, 20)) for topic in topics * POSTS_PER_TOPIC
    )


def environment(url: str, form: dict[str, object] | None = None) -> dict[str, Any]:
    body = urlencode(form).encode() if form else b""
    return {
        "REQUEST_METHOD": "POST" if form else "GET",
        "PATH_INFO": url,
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "CONTENT_TYPE": "application/x-www-form-urlencoded",
        "CONTENT_LENGTH": str(len(body)),
        "HTTP_COOKIE": f"csrftoken={CSRF_SECRET}",
        "HTTP_X_CSRFTOKEN": CSRF_SECRET,
        "wsgi.input": io.BytesIO(body),
        "wsgi.url_scheme": "http",
    }


def traffic(rng: random.Random) -> Iterator[dict[str, Any]]:
    kinds = {"index": 20, "topic": 50, "poll": 23, "reply": 4, "bad reply": 1, "missing": 2}
    for kind in rng.choices(list(kinds), list(kinds.values()), k=REQUESTS):
        topic = rng.randint(1, TOPICS)
        match kind:
            case "index":
                yield environment("/")
            case "topic":
                yield environment(f"/topics/{topic}/")
            case "poll":
                yield environment(f"/api/topics/{topic}/")
            case "reply":
                form = {"author": rng.randint(1, AUTHORS), "text": phrase(rng, 20)}
                yield environment(f"/topics/{topic}/reply/", form)
            case "bad reply":
                yield environment(f"/topics/{topic}/reply/", {"author": 0, "text": "short"})
            case "missing":
                yield environment(f"/topics/{TOPICS + topic}/")


def main() -> None:
    rng = random.Random(1)
    fill_database(rng)
    statuses: Counter[str] = Counter()
    checksum = Checksum()

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        statuses[status[:3]] += 1

    for environ in traffic(rng):
        with request():
            response = application(environ, start_response)
            body = b"".join(response)
            response.close()
        checksum.add(body)

    check(statuses.keys() == {"200", "302", "404", "422"}, f"unexpected statuses: {statuses}")
    print(f"{REQUESTS} requests, {Post.objects.count()} posts, checksum {checksum}")
    print(", ".join(f"{status}: {count}" for status, count in sorted(statuses.items())))


if __name__ == "__main__":
    main()
