// A small JSON service on a free port of the loopback interface. It prints "ready PORT", and runs
// until its input ends.
using System;
using System.Linq;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.MapGet("/orders/{id}", (int id) =>
    Enumerable.Range(id, 20).Select(n => new Item(n, $"item {n}", n * 1.25m)).ToList());
app.Urls.Add("http://127.0.0.1:0");
await app.StartAsync();
Console.WriteLine($"ready {new Uri(app.Urls.First()).Port}");
Console.In.ReadToEnd();

record Item(int Id, string Name, decimal Price);
